import { defineAgent } from 'perdure';
import { getResults, write } from '../effects/support';
import {
  address,
  afterTest,
  call,
  createDeferred,
  createTaskQueue,
  delay,
  startMockProvider,
  waitUntil,
} from '../support/harness';
import { startPartitionProxy } from '../support/partition-proxy';

/** Starts a transfer that passes its `signal` on, and interrupts its worker's connection between debit and credit. */
async function transferDuringPartition({ mode, partitionMs, transferMs }) {
  const [ledger, debited, proxy] = [[], createDeferred(), await startPartitionProxy(address)];
  afterTest(proxy.close);
  const transfer = write(
    'transfer',
    async (_, { signal }) => {
      debited.resolve(ledger.push('debit'));
      await delay(transferMs, undefined, { signal });
      ledger.push('credit');
      return 'T-1';
    },
    { timeout: '1m' },
  );
  // The note about a late result resets `step`, so a script that reads `step` would call the tool again.
  const provider = await startMockProvider(({ results }) =>
    results.length === 0 ? { calls: [call('transfer')] } : { text: JSON.stringify(results) },
  );
  const { client, work, taskQueue } = await createTaskQueue();
  await work([defineAgent({ name: 'agent', model: provider.anthropic(), tools: [transfer] })], {
    address: proxy.address,
  });
  const chat = client.conversation('agent', taskQueue);
  const turn = await chat.send('Transfer');
  await debited.promise;
  await proxy.interrupt(mode, partitionMs);
  const result = await turn.result();
  await waitUntil(() => ledger.length === 2);
  const events = await Array.fromAsync(chat.events({ wait: false }));
  return { chat, result, resolutions: events.filter(({ type }) => type === 'outcome-resolved') };
}

test('a write finishes and is recorded through 20 s without Temporal', async () => {
  const cases = ['reset', 'pause'].flatMap((mode) =>
    [1_000, 22_000].map((transferMs) => ({ mode, partitionMs: 20_000, transferMs })),
  );
  for (const { result, resolutions } of await Promise.all(cases.map(transferDuringPartition)))
    expect([getResults(result), resolutions]).toEqual([[{ success: true, data: 'T-1' }], []]);
}, 120_000);

test('after a partition that outlasts its attempt, the result of a write still arrives', async () => {
  const cases = [1_000, 42_000].map((transferMs) => ({ mode: 'reset', partitionMs: 38_000, transferMs }));
  for (const { chat, result } of await Promise.all(cases.map(transferDuringPartition))) {
    await waitUntil(async () => (await chat.status()).unknownOutcomes.length === 0);
    const events = await Array.fromAsync(chat.events({ wait: false }));
    const late = events.find(({ type }) => type === 'outcome-resolved')?.resolution;
    expect((late ?? getResults(result)[0]).data).toBe('T-1');
  }
}, 120_000);
