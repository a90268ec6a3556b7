import { fork } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { createBirpc } from '../libraries/index.mjs';

const CALL_TIMEOUT_MS = 30 * 60_000;

/**
 * Calls `start(settings)` of a module under bench/ in a process of its own. The methods that it
 * returns, and those of `process-host.mjs`, are reached through `call`.
 */
export async function startProcess(module, settings = {}, { execArgv = [] } = {}) {
  const child = fork(path.join(import.meta.dirname, 'process-host.mjs'), [module], {
    execArgv,
    serialization: 'advanced',
    stdio: ['ignore', 2, 'pipe', 'ipc'],
  });
  createInterface(child.stderr).on('line', (line) => line.includes(' [INFO] ') || console.error(line));
  const rpc = createBirpc(
    {},
    {
      post: (message) => child.send(message),
      on: (receive) => child.on('message', receive),
      timeout: CALL_TIMEOUT_MS,
    },
  );
  const exited = once(child, 'exit').then(() => rpc.$close(new Error(`The process of ${module} ended.`)));
  // The child has no persistent state, so it needs no graceful shutdown.
  const stop = () => (child.kill('SIGKILL'), exited);
  try {
    return { pid: child.pid, info: await rpc.start(settings), call: rpc, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
