import { defineAgent, defineSubagent, ModelError } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import {
  call,
  callThenReport,
  createTaskQueue,
  delay,
  expectRunsReplay,
  fastRetry,
  fetchRuns,
  setUp,
  startMockProvider,
  waitUntil,
} from '../support/harness';

const unavailable = { error: { status: 503, message: 'Down for maintenance' } };
const failFirst = (count, failure = unavailable) => {
  let requestCount = 0;
  return () => (requestCount++ < count ? failure : { text: 'Hello' });
};
const getRetries = async (turn) =>
  (await Array.fromAsync(turn.events())).filter(({ type }) => type === 'model-retry');

test.each([
  ['a 503', unavailable, 'provider_unavailable'],
  ['a 429', { error: { status: 429, headers: { 'retry-after-ms': '5' } } }, 'rate_limited'],
  ['an error event before any output', { fault: 'overloaded-event' }, 'provider_unavailable'],
])('%s is waited out past five attempts, across continue-as-new', async (_, failure, code) => {
  const { client, id } = await setUp(failFirst(7, failure), { workerOptions: { rolloverEvents: 40 } });
  const turn = await client.start('agent', 'Hi', { id });
  expect(await turn.result()).toMatchObject({ status: 'completed', iterations: 1 });
  expect((await getRetries(turn)).map((event) => [event.code, event.attempt])).toEqual(
    [1, 2, 3, 4, 5, 6, 7].map((attempt) => [code, attempt]),
  );
  expect((await fetchRuns(client, id)).length).toBeGreaterThan(1);
  await expectRunsReplay(client, id);
});

test.each([
  ['a permanent error fails at once', () => ({ error: { status: 401 } }), {}, 1],
  ['an explicit maximumAttempts bounds an outage', () => unavailable, { maximumAttempts: 3 }, 3],
  ['a stream that is cut after output has five attempts', () => ({ text: 'Half', fault: 'cut' }), {}, 5],
  [
    'outages do not reset the count of billed attempts',
    (index) => (index % 2 ? unavailable : { text: 'Half', fault: 'cut' }),
    {},
    9,
  ],
])('%s', async (_, getReply, retry, requestCount) => {
  const { client, provider } = await setUp(() => getReply(provider.requests.length - 1), {
    modelOptions: { retry: { ...fastRetry, ...retry } },
  });
  expect((await client.run('agent', 'Hi')).status).toBe('failed');
  expect(provider.requests).toHaveLength(requestCount);
});

test('maximumDuration ends the wait, and time without a worker does not count', async () => {
  const retry = { initialInterval: 800, backoffCoefficient: 1, maximumDuration: 3_000 };
  // This model fails at once, so that a slow machine adds nothing to the time of an attempt.
  const model = scriptedModel(() => Promise.reject(new ModelError('provider_unavailable', 'Down')), {
    retry,
  });
  const agents = [defineAgent({ name: 'agent', model })];
  const { client, work } = await createTaskQueue();
  const worker = await work(agents);
  const turn = await client.start('agent', 'Hi');
  await waitUntil(() => model.requests.length > 0);
  await worker.stop();
  await delay(3_100);
  await work(agents);
  expect((await turn.result()).error.code).toBe('provider_unavailable');
  expect((await getRetries(turn)).length).toBeGreaterThanOrEqual(3);
});

test('the status and lists show the wait, Retry-After is its lower bound, and stop ends it', async () => {
  const { chat, provider } = await setUp(() => ({
    error: { status: 429, headers: { 'retry-after': '120' } },
  }));
  const sentAt = Date.now();
  const turn = await chat.send('Hi');
  const modelRetry = await waitUntil(async () => (await chat.status()).modelRetry);
  expect(modelRetry).toMatchObject({ code: 'rate_limited', attempt: 1 });
  expect(Date.parse(modelRetry.nextAttemptAt)).toBeGreaterThanOrEqual(sentAt + 120_000);
  expect(await chat.info()).toMatchObject({ state: 'running', modelRetry });
  await chat.stop();
  expect((await turn.result()).status).toBe('stopped');
  expect([(await chat.info()).modelRetry, provider.requests.length]).toEqual([undefined, 1]);
});

test('the whole fallback chain is retried', async () => {
  const fallback = await startMockProvider(failFirst(7));
  const { client, provider } = await setUp(() => unavailable, {
    fallback: [fallback.openai({ retry: fastRetry })],
  });
  expect(await client.run('agent', 'Hi')).toMatchObject({ status: 'completed', model: 'openai/gpt-6.2-sol' });
  expect(provider.requests.length).toBeGreaterThan(6);
});

test("a subagent's wait shows in its parent", async () => {
  const [lead, helper] = [
    await startMockProvider(callThenReport(call('helper', { message: 'Go' }))),
    await startMockProvider(failFirst(2)),
  ];
  const { client, work } = await createTaskQueue();
  await work([
    defineAgent({
      name: 'lead',
      model: lead.anthropic(),
      tools: [defineSubagent({ agent: 'helper', description: 'Use it.' })],
    }),
    defineAgent({ name: 'helper', model: helper.anthropic({ retry: fastRetry }) }),
  ]);
  expect(await getRetries(await client.start('lead', 'Hi'))).toMatchObject([{ attempt: 1 }, { attempt: 2 }]);
});

test("a chain waits for one model's Retry-After after another model has used its attempts", async () => {
  const fallback = await startMockProvider(() => unavailable);
  const { client, provider } = await setUp(
    failFirst(1, { error: { status: 429, headers: { 'retry-after': '6' } } }),
    {
      fallback: [fallback.openai({ retry: { ...fastRetry, maximumAttempts: 2 } })],
    },
  );
  expect((await client.run('agent', 'Hi')).status).toBe('completed');
  expect([provider.requests.length, fallback.requests.length]).toEqual([2, 2]);
});
