import { defineAgent } from 'perdure';
import {
  call,
  getErrorTypes,
  createTaskQueue,
  getToolResults,
  fetchRuns,
  setUp,
  startMockProvider,
  tool,
} from '../support/harness';

const page = tool('page', ({ n, size = 5_000 }) => `${n}:`.padEnd(size, 'x'), { maxResultChars: 20_000 });
const pageThrough = (steps) => (seen) =>
  seen.step < steps ? { thinking: 'Next.', calls: [call('page', { n: seen.step })] } : { text: 'Done' };

test('400 KB of context and 100 steps of 5 KB take under 3 MB, and give the same requests however they are run', async () => {
  // With no workflow cache each task replays its whole run, so the runs are kept short.
  const off = { cacheBytes: 0, temporal: { maxCachedWorkflows: 0 }, rolloverEvents: 100 };
  const noEager = { temporal: { maxEagerActivityReservationsPerWorkflowTask: 0 } };
  const requests = [];
  const misses = [];
  const sizes = [];
  for (const workers of [[{}], [noEager, noEager], [off]]) {
    const provider = await startMockProvider(pageThrough(100));
    const agent = defineAgent({
      name: 'agent',
      model: provider.anthropic(),
      tools: [page],
      maxIterations: 101,
    });
    const { client, work, taskQueue: id } = await createTaskQueue();
    const started = await Promise.all(workers.map((options) => work([agent], options)));
    expect(await client.run('agent', 'Read this. '.repeat(36_400), { id })).toMatchObject({
      status: 'completed',
      iterations: 101,
    });
    sizes.push((await fetchRuns(client, id)).reduce((sum, run) => sum + run.bytes, 0));
    requests.push(provider.requests.map(({ raw }) => raw));
    misses.push(started.reduce((sum, worker) => sum + worker.transcriptReads.misses, 0));
  }
  const differing = (others) => others.flatMap((raw, step) => (raw === requests[0][step] ? [] : step));
  expect(requests.map((list) => [list.length, differing(list)])).toEqual(Array(3).fill([101, []]));
  expect(Math.max(sizes[0], sizes[1])).toBeLessThan(3_000_000);
  expect(misses[1]).toBeGreaterThan(0);
  expect(misses[2]).toBe(101);
}, 480_000);

test('a large context is not copied into each activity', async () => {
  const size = tool('page', (_, { context }) => context.manual.length);
  const { client, id } = await setUp(pageThrough(8), { tools: [size], instructions: ({ manual }) => manual });
  await client.run('agent', 'Go', { id, context: { manual: 'm'.repeat(400_000) } });
  expect(getToolResults(await client.open(id).transcript())).toEqual(
    Array(8).fill({ success: true, data: 400_000 }),
  );
  expect((await fetchRuns(client, id))[0].bytes).toBeLessThan(900_000);
});

describe('payload size limits', () => {
  test('a result of 5 MB is truncated, not retried', async () => {
    const run = jest.fn(() => '€'.repeat(5_000_000));
    const { client, id } = await setUp(pageThrough(1), {
      tools: [tool('page', run, { maxResultChars: 250_000 })],
    });
    expect((await client.run('agent', 'Go', { id })).status).toBe('completed');
    expect(getToolResults(await client.open(id).transcript())[0].data).toMatchObject({
      truncated: true,
      chars_omitted: 4_750_000,
    });
    expect(run).toHaveBeenCalledTimes(1);
  });

  test.each([false, true])('400 calls with 12 KB results complete (quick: %s)', async (quick) => {
    const calls = Array.from({ length: 400 }, (_, n) => call('page', { n, size: 12_000 }));
    const { client } = await setUp(
      (seen) =>
        seen.step === 0 ? { calls } : { text: seen.results.map(({ data }) => parseInt(data)).join() },
      {
        tools: [{ ...page, quick }],
        modelOptions: { contextWindow: 10_000_000 },
      },
    );
    expect((await client.run('agent', 'Go')).text).toBe(calls.map((_, n) => n).join());
  });

  test('a reply too large to store fails at once', async () => {
    const { chat, provider } = await setUp(
      [{ calls: [call('page', { text: 'x'.repeat(2_500_000) })] }, { text: 'Fine' }],
      { tools: [page] },
    );
    expect((await (await chat.send('Go')).result()).error.code).toBe('too_large');
    expect(provider.requests).toHaveLength(1);
    expect((await (await chat.send('Again')).result()).text).toBe('Fine');
    expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual([]);
  });
});
