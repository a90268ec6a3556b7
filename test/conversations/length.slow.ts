import { randomUUID } from 'node:crypto';
import { findCut } from '../../src/activities/model/compact';
import {
  call,
  expectRunsReplay,
  getToolResults,
  fetchRuns,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';

const page = tool('page', ({ n, size }) => `${n}:`.padEnd(size, 'x'), { maxResultChars: 250_000 });
const isSummaryRequest = (seen) => seen.system.includes('running summary');

/** Counts by itself, since compaction hides earlier steps from the model. */
function pageThrough(steps, size, summary = () => ({ text: 'Paged through a part.' })) {
  let n = 0;
  return (seen) => {
    if (isSummaryRequest(seen)) return summary();
    return n < steps ? { thinking: 'Next.', calls: [call('page', { n: n++, size })] } : { text: 'Done' };
  };
}

const listWorkflows = async (client, id) => {
  const found = [];
  for await (const one of client.temporal.workflow.list({ query: `TaskQueue = '${id}'` })) found.push(one);
  return found;
};

test('a turn of 12 MB rolls over by bytes, and a cold worker returns all of it', async () => {
  const { client, id, worker, work, agent } = await setUp(pageThrough(60, 200_000), {
    tools: [page],
    maxIterations: 100,
    modelOptions: { contextWindow: 400_000 },
  });
  expect(await client.run('agent', 'Page', { id })).toMatchObject({ status: 'completed', iterations: 61 });
  const runs = await fetchRuns(client, id);
  expect(runs.length).toBeGreaterThan(2);
  expect(Math.max(...runs.map(({ bytes }) => bytes))).toBeLessThan(12_000_000);

  await worker.stop();
  await work([agent]);
  const chat = client.open(id);
  const transcript = await chat.transcript();
  expect(getToolResults(transcript).map(({ data }) => [parseInt(data), data.length])).toEqual(
    Array.from({ length: 60 }, (_, n) => [n, 200_000]),
  );
  const pages = [await chat.transcriptPage()];
  while (pages.at(-1).next && pages.length < 100)
    pages.push(await chat.transcriptPage({ from: pages.at(-1).next }));
  expect(pages.length).toBeGreaterThan(10);
  expect(JSON.stringify(pages.flatMap(({ messages }) => messages)) === JSON.stringify(transcript)).toBe(true);
  await expectRunsReplay(client, id);
}, 120_000);

test('one reply whose results pass the limit rolls over between its calls', async () => {
  const calls = Array.from({ length: 60 }, (_, n) => call('page', { n, size: 200_000 }));
  const { client, id } = await setUp([{ calls }, { text: 'Done' }], {
    tools: [page],
    modelOptions: { contextWindow: 100_000_000 },
  });
  expect((await client.run('agent', 'Page', { id })).text).toBe('Done');
  expect(Math.max(...(await fetchRuns(client, id)).map(({ bytes }) => bytes))).toBeLessThan(12_000_000);
  expect(getToolResults(await client.open(id).transcript()).map(({ data }) => parseInt(data))).toEqual(
    calls.map((_, n) => n),
  );
}, 120_000);

test('request ids, usage and the cap carry across rollovers', async () => {
  const usage = { input: 1, output: 1 };
  const { chat, client, id, provider } = await setUp(
    () => ({ calls: [call('page', { n: 0, size: 1 })], usage }),
    { tools: [page], maxIterations: 5, workerOptions: { rolloverEvents: 20 } },
  );
  const send = async (requestId) => (await chat.send('Go', { requestId })).result();
  const results = await Promise.all(['a', 'b', 'a', 'c'].map(send));
  expect([...results, await send('a')]).toMatchObject(
    Array(5).fill({ status: 'max_iterations', iterations: 5, usage: { outputTokens: 5 } }),
  );
  expect(provider.requests).toHaveLength(15);
  expect((await chat.status()).usage.outputTokens).toBe(15);
  expect((await fetchRuns(client, id)).length).toBeGreaterThan(5);
});

test('delete erases every run and segment, and keeps other conversations', async () => {
  const { client, taskQueue } = await setUp(pageThrough(4, 200_000), {
    tools: [page],
    workerOptions: { rolloverEvents: 20 },
  });
  const id = `it's 100% \\ "odd"_${randomUUID()}`;
  const chat = client.conversation('agent', id);
  await (await chat.send('Page')).result();
  await client.run('agent', 'Hello', { id: `${id}/other` });
  await waitUntil(async () =>
    (await listWorkflows(client, taskQueue)).some(({ type }) => type === 'conversationSegment'),
  );
  await chat.delete();
  await expect(chat.info()).rejects.toMatchObject({ code: 'not_found' });
  await waitUntil(
    async () =>
      (await listWorkflows(client, taskQueue)).map(({ workflowId }) => workflowId).join() === `${id}/other`,
  );
  await expect(chat.delete()).rejects.toMatchObject({ code: 'not_found' });
});

test('a segment stays open while its conversation exists, closed or not, and ends when that is gone', async () => {
  const { client, id, taskQueue } = await setUp([{ text: 'Hello' }]);
  await client.run('agent', 'Hello', { id });
  const { workflow, workflowService } = client.temporal;
  const [{ runId }] = await fetchRuns(client, id);
  const segment = (firstRunId) =>
    workflow.start('conversationSegment', {
      taskQueue,
      workflowId: `${id}/segment/${randomUUID()}`,
      args: [{ conversationId: id, firstRunId, checkEveryMs: 100 }, []],
    });
  const [own, staleSegment] = [await segment(runId), await segment(randomUUID())];
  await staleSegment.result();
  await waitUntil(async () => (await own.describe()).historyLength > 15);
  expect((await own.describe()).status.name).toBe('RUNNING');
  await workflowService.deleteWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: id },
  });
  await own.result();
}, 120_000);

describe('compaction', () => {
  test('no cut separates a call from its results, or removes an unanswered message', () => {
    const messages =
      'user assistant tool tool assistant tool assistant user assistant tool tool tool user user'
        .split(' ')
        .map((role) => ({ message: { role, text: 'x'.repeat(30) } }));
    for (let length = 1; length <= messages.length; length++) {
      const indexed = messages.slice(0, length);
      for (let tokens = 0; tokens < 400; tokens += 5) {
        const cut = findCut(indexed, tokens);
        expect(indexed[cut]?.message.role).not.toBe('tool');
        if (indexed.at(-1).message.role === 'user') expect(cut).toBeLessThan(length);
      }
    }
  });

  test.each(['anthropic', 'openai', 'compatible'])(
    'a known window on %s is never overrun, and the request stays in view',
    async (api) => {
      const { client, id, provider } = await setUp(pageThrough(20, 4_000), {
        api,
        tools: [page],
        maxIterations: 30,
        modelOptions: { contextWindow: 10_000 },
        providerOptions: { contextTokens: 10_000 },
      });
      expect(await client.run('agent', 'Page through ledger 42', { id })).toMatchObject({
        text: 'Done',
        iterations: 21,
      });
      expect(provider.rejectedRequests).toEqual([]);
      expect(provider.requests.at(-1).userTexts[0]).toMatch(/Paged through a part[^]*ledger 42/);
      expect(getToolResults(await client.open(id).transcript())).toHaveLength(20);
    },
  );

  test('an unknown window is compacted only after the overflow error', async () => {
    const { client, provider } = await setUp(pageThrough(12, 4_000), {
      api: 'compatible',
      tools: [page],
      maxIterations: 30,
      providerOptions: { contextTokens: 10_000 },
    });
    expect((await client.run('agent', 'Page')).text).toBe('Done');
    expect(provider.rejectedRequests).toHaveLength(1);
    expect(provider.requests.findIndex(isSummaryRequest)).toBeGreaterThan(7);
  });

  test('a failed summary leaves the transcript whole, and a later turn recovers', async () => {
    let summary = { error: { status: 400 } };
    const { chat } = await setUp(
      pageThrough(12, 4_000, () => summary),
      { api: 'compatible', tools: [page], maxIterations: 30, providerOptions: { contextTokens: 10_000 } },
    );
    expect((await (await chat.send('Page')).result()).status).toBe('failed');
    summary = { text: 'Paged.' };
    expect((await (await chat.send('Go on')).result()).text).toBe('Done');
    expect(getToolResults(await chat.transcript())).toHaveLength(12);
  });

  test('a message that can never fit fails its own turn only', async () => {
    const { chat } = await setUp(() => ({ text: 'Fine' }), {
      api: 'compatible',
      providerOptions: { contextTokens: 2_000 },
    });
    await (await chat.send('Hello')).result();
    expect((await (await chat.send('x'.repeat(50_000))).result()).error.code).toBe('context_overflow');
    expect((await (await chat.send('Shorter')).result()).text).toBe('Fine');
  });
});
