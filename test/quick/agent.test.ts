import {
  call,
  createDeferred,
  delay,
  expectRunsReplay,
  fastRetry,
  getErrorTypes,
  getToolResults,
  setUp,
  startMockProvider,
  tool,
  waitForApprovals,
} from '../support/harness';
import { summarizeHistory } from './history';

const MODEL = 'claude-sonnet-5-6';
const look = tool('look', ({ length = 4 }) => 'x'.repeat(length));
const createScript = (roundCount, calls) => (seen) => (seen.step < roundCount ? { calls } : { text: 'Done' });

test.each([
  { roundCount: 2, calls: Array(3).fill(call('look')), eventCount: 16 },
  { roundCount: 50, calls: [call('look', { length: 5_000 })], eventCount: 108 },
])(
  'a run of $roundCount rounds of reads takes no ordinary activity',
  async ({ roundCount, calls, eventCount }) => {
    const { client, id, provider } = await setUp(createScript(roundCount, calls), {
      quick: true,
      tools: [look],
      maxIterations: 60,
    });
    const result = await (await client.start('agent', 'Go', { id })).result();
    expect(result).toMatchObject({ status: 'completed', toolCalls: roundCount * calls.length });
    expect(provider.requests).toHaveLength(roundCount + 1);
    const history = await summarizeHistory(client, id);
    expect(history.activityTypes).toEqual([]);
    // On a slow machine, Temporal renews the workflow task every 8 s, which adds a few events.
    expect(history.workflowTaskCount).toBeLessThan(6);
    expect(history.eventCount).toBeLessThanOrEqual(eventCount + 6 * (history.workflowTaskCount - 1));
    await expectRunsReplay(client, id);
  },
);

test('only plain reads are local, also with a large context, and an approval holds its call', async () => {
  const refund = jest.fn(() => 'Refunded');
  const tools = [
    look,
    tool('pay', () => 'Paid', { effect: 'write' }),
    tool('sync', () => 'Synced', { effect: 'idempotent' }),
    tool('limited', () => 'Seen', { concurrency: 1 }),
    tool('slow', () => 'Seen', { quick: false }),
    tool('refund', refund, { effect: 'write', approval: true }),
  ];
  const { client, id } = await setUp(
    createScript(
      1,
      tools.map(({ name }) => call(name)),
    ),
    { quick: true, tools },
  );
  const chat = client.conversation('agent', id, { context: { notes: 'x'.repeat(5_000) } });
  const turn = await chat.send('Go');
  const [approval] = await waitForApprovals(chat);
  expect(refund).not.toHaveBeenCalled();
  await chat.decide(approval.id, { approved: true, by: 'operator' });
  expect((await turn.result()).status).toBe('completed');
  expect((await summarizeHistory(client, id)).activityTypes).toEqual([
    'pay',
    'sync',
    'limited',
    'slow',
    'refund',
  ]);
});

test('a cache miss runs the model call as an ordinary activity', async () => {
  const { chat, client, id, provider } = await setUp(createScript(1, [call('look')]), {
    quick: true,
    tools: [look],
    workerOptions: { cacheBytes: 0 },
  });
  expect((await (await chat.send('Go')).result()).text).toBe('Done');
  expect(provider.requests).toHaveLength(2);
  expect((await summarizeHistory(client, id)).activityTypes).toEqual([MODEL, MODEL]);
});

test('a streamed turn streams, and the next turn is local again', async () => {
  const reply = { text: ['One ', 'two ', 'three'], chunkDelayMs: 200 };
  const { chat, client, id } = await setUp([reply, { text: 'Done' }], { quick: true });
  const deltas = [];
  for await (const event of (await chat.send('Go', { stream: true })).events())
    if (event.type === 'text-delta') deltas.push(event.text);
  expect(deltas.join('')).toBe('One two three');
  expect((await (await chat.send('Again')).result()).text).toBe('Done');
  expect((await summarizeHistory(client, id)).activityTypes).toEqual([MODEL]);
});

test('a failed model call is retried, falls back, and stops at maximumAttempts', async () => {
  const backup = await startMockProvider([{ text: 'From the fallback' }]);
  const failure = { error: { status: 500 } };
  const withFallback = await setUp(() => failure, { quick: true, fallback: [backup.openai()] });
  expect((await (await withFallback.chat.send('Go')).result()).text).toBe('From the fallback');
  expect(withFallback.provider.requests).toHaveLength(2);
  expect((await summarizeHistory(withFallback.client, withFallback.id)).activityTypes).toEqual([]);

  const modelOptions = { retry: { ...fastRetry, maximumAttempts: 2 } };
  const { chat, provider, client, id } = await setUp(() => failure, { quick: true, modelOptions });
  expect((await (await chat.send('Go')).result()).error.code).toBe('provider_unavailable');
  expect(provider.requests).toHaveLength(2);
  await expectRunsReplay(client, id);
});

test.each(['model call', 'read'])('a shutdown during a %s records the earlier steps', async (phase) => {
  const started = createDeferred();
  let blockCount = 0;
  const blockOnce = async () => {
    if (blockCount++ > 0) return;
    started.resolve();
    await createDeferred().promise;
  };
  const script = async (seen) => {
    if (seen.step === 1 && phase === 'model call') await blockOnce();
    return seen.step === 0 ? { calls: [call('look')] } : { text: 'Done' };
  };
  const tools = [phase === 'read' ? tool('look', () => blockOnce().then(() => 'Seen')) : look];
  const { chat, worker, work, agent, provider } = await setUp(script, { quick: true, tools });
  const result = chat.send('Go').then((turn) => turn.result());
  await started.promise;
  await work([agent]);
  await worker.stop();
  expect((await result).text).toBe('Done');
  expect(provider.requests.map(({ step }) => step)).toEqual(phase === 'read' ? [0, 1] : [0, 1, 1]);
  expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(['ok']);
});

test('model calls beyond half of the workflow task slots are ordinary activities', async () => {
  const allStarted = createDeferred();
  const { client, id, provider } = await setUp(
    async () => {
      if (provider.requests.length === 6) allStarted.resolve();
      await allStarted.promise;
      return { text: 'Done' };
    },
    { quick: true, workerOptions: { temporal: { maxConcurrentWorkflowTaskExecutions: 6 } } },
  );
  const ids = Array.from({ length: 6 }, (_, index) => `${id}-${index}`);
  await Promise.all(ids.map(async (id) => (await client.start('agent', 'Go', { id })).result()));
  const histories = await Promise.all(ids.map((id) => summarizeHistory(client, id)));
  expect(histories.flatMap(({ activityTypes }) => activityTypes)).toEqual([MODEL, MODEL, MODEL]);
});

test('local model calls survive queries, signals, updates and eviction, and replay', async () => {
  const script = (seen) =>
    delay(
      5,
      seen.step < 4 ? { calls: [call('look'), call(seen.step === 1 ? 'pay' : 'look')] } : { text: 'Done' },
    );
  const pay = jest.fn(() => 'Paid');
  const { chat, client, id } = await setUp(script, {
    quick: true,
    tools: [look, tool('pay', pay, { effect: 'write' })],
    workerOptions: { temporal: { maxCachedWorkflows: 0 } },
  });
  await (await chat.send('First')).result();
  let isDone = false;
  const results = Promise.all(
    ['Second', 'Third'].map(async (text) => (await chat.send(text)).result()),
  ).finally(() => (isDone = true));
  const handle = client.temporal.workflow.getHandle(id);
  for (let round = 0; !isDone && round < 500; round++)
    await Promise.all([chat.status(), handle.signal('dismiss', { id: 'none' }), delay(10)]);
  expect((await results).map(({ status }) => status)).toEqual(['completed', 'completed']);
  const errorTypes = getErrorTypes(getToolResults(await chat.transcript()));
  expect(errorTypes).toHaveLength(24);
  expect(pay).toHaveBeenCalledTimes(3 - errorTypes.filter((type) => type === 'duplicate_call').length);
  await expectRunsReplay(client, id);
});
