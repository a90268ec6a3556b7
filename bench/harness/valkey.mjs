import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { getPort } from '../libraries/index.mjs';

export function hasValkey() {
  return spawnSync('valkey-server', ['--version']).status === 0;
}

/** Starts `valkey-server` from PATH on loopback, with no persistence. */
export async function startValkey() {
  const port = await getPort({ host: '127.0.0.1' });
  const child = spawn('valkey-server', ['--bind', '127.0.0.1', '--port', String(port), '--save', ''], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  let log = '';
  for await (const line of createInterface(child.stdout)) {
    if (line.includes('Ready to accept connections')) {
      child.stdout.resume();
      return { url: `redis://127.0.0.1:${port}`, stop: () => (child.kill('SIGKILL'), exited) };
    }
    log += `\n${line}`;
  }
  throw new Error(`valkey-server exited before it listened on port ${port}.${log}`);
}
