import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterTest, createTaskQueue, startMockProvider } from './harness';

export function createTempDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'perdure-test-'));
  afterTest(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Like `setUp`, with workers that can be killed. */
export async function setUpProcesses(script, { address, ...options } = {}) {
  const provider = await startMockProvider(script);
  const fixture = await createTaskQueue({ address });
  const ledger = join(createTempDirectory(), 'ledger');
  writeFileSync(ledger, '');
  const spawnWorker = async (overrides = {}) => {
    const settings = {
      ...options,
      ...overrides,
      ledger,
      providerUrl: provider.url,
      address: fixture.address,
      taskQueue: fixture.taskQueue,
    };
    const child = fork(join(__dirname, 'worker-process.js'), [JSON.stringify(settings)], {
      env: process.env,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const exited = once(child, 'exit');
    const kill = () => (child.kill('SIGKILL'), exited);
    afterTest(kill);
    await once(child, 'message');
    return { kill, exited, signal: (name) => child.kill(name) };
  };
  const effects = () => readFileSync(ledger, 'utf8').split('\n').filter(Boolean);
  return {
    ...fixture,
    provider,
    spawnWorker,
    effects,
    id: fixture.taskQueue,
    chat: fixture.client.conversation('agent', fixture.taskQueue),
  };
}
