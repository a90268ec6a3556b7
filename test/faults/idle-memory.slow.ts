import { fork } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { runTurn } from '../effects/support';
import { afterTest, createTaskQueue } from '../support/harness';

// `IDLE_CONVERSATIONS=120 IDLE_HEAP_MB=512` measures a full workflow cache.
const CONVERSATION_COUNT = Number(process.env.IDLE_CONVERSATIONS ?? 60);
const HEAP_MB = Number(process.env.IDLE_HEAP_MB ?? 160);

test(`${CONVERSATION_COUNT} idle conversations of 2.85 MB fit a heap of ${HEAP_MB} MB`, async () => {
  const { client, address, taskQueue } = await createTaskQueue();
  const options = { address, taskQueue, cacheBytes: (HEAP_MB / 512) * 64_000_000 };
  const worker = fork(path.join(__dirname, 'idle-memory-worker.js'), [JSON.stringify(options)], {
    execArgv: [`--max-old-space-size=${HEAP_MB}`, '--expose-gc'],
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const exited = once(worker, 'exit');
  afterTest(() => (worker.kill('SIGKILL'), exited));
  const crashed = exited.then((status) => Promise.reject(new Error(`The worker exited: ${status}`)));
  await Promise.race([once(worker, 'message'), crashed]);

  const indices = Array.from({ length: CONVERSATION_COUNT }).keys();
  const fillConversations = async () => {
    for (const index of indices) {
      const chat = client.conversation('agent', `${taskQueue}-${index}`);
      for (const letter of 'abc')
        expect((await runTurn(chat, letter.repeat(950_000))).status).toBe('completed');
    }
  };
  await Promise.race([Promise.all(Array.from({ length: 3 }, fillConversations)), crashed]);
  worker.send('measure');
  const [{ heapUsed, external, rss }] = await Promise.race([once(worker, 'message'), crashed]);
  process.stdout.write(`Bytes: ${JSON.stringify({ heapUsed, external, rss })}\n`);
  expect(heapUsed + external).toBeLessThan(HEAP_MB * 1e6);
}, 900_000);
