import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';

export async function findFreePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await server[Symbol.asyncDispose]();
  return port;
}

async function spawnServer(port, password) {
  const settings = ['--bind', '127.0.0.1', '--port', String(port), '--save', '', '--requirepass', password];
  const child = spawn('valkey-server', settings, { cwd: tmpdir(), stdio: ['ignore', 'pipe', 'inherit'] });
  let output = '';
  await new Promise<void>((resolve, reject) => {
    child.on('error', (cause) =>
      reject(new Error('This test needs valkey-server on PATH. See CONTRIBUTING.md.', { cause })),
    );
    child.on('exit', () => reject(new Error(`valkey-server exited:\n${output}`)));
    child.stdout.on('data', (data) => {
      if ((output += data).includes('Ready to accept connections')) resolve();
    });
  });
  return child;
}

/** Starts `valkey-server` on loopback, with a password and no persistence. Call `kill` at the end. */
export async function startValkey({ password = 'valkey-test-password' } = {}) {
  const port = await findFreePort();
  let child = await spawnServer(port, password);
  const kill = async () => {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  };
  return {
    url: `redis://:${password}@127.0.0.1:${port}`,
    port,
    password,
    kill,
    /** Starts an empty server on the same port. */
    async restart() {
      await kill();
      child = await spawnServer(port, password);
    },
    /** Its connections stay open and get no answer, until `resume`. */
    suspend: () => child.kill('SIGSTOP'),
    resume: () => child.kill('SIGCONT'),
  };
}
