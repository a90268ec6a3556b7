import { defineAgent } from 'perdure';
import {
  afterTest,
  call,
  expectRunsReplay,
  fastRetry,
  createTaskQueue,
  startMockProvider,
  tool,
} from '../support/harness';

const failing = (status, extra) => ({ error: { status, ...extra } });

async function setUpPair(
  first,
  second,
  { apis = ['anthropic', 'openai'], tools, workerOptions, modelOptions, perContext } = {},
) {
  const providers = [await startMockProvider(first), await startMockProvider(second)];
  const [model, fallback] = providers.map((provider, index) =>
    provider[apis[index]]({ retry: fastRetry, ...modelOptions }),
  );
  const { client, work, taskQueue: id } = await createTaskQueue();
  await work(
    [defineAgent({ name: 'agent', model: perContext ? () => model : model, fallback: [fallback], tools })],
    workerOptions,
  );
  const names = [model, fallback].map(({ provider, id }) => `${provider}/${id}`);
  return { client, id, names, counts: () => providers.map(({ requests }) => requests.length), providers };
}

test.each([
  ['anthropic', 'openai'],
  ['openai', 'anthropic'],
  ['compatible', 'anthropic'],
])('a turn starts on %s with thinking, loses it after a call, and finishes on %s', async (...apis) => {
  const pay = jest.fn(() => 'paid');
  const odd = apis[0] === 'compatible' ? { id: `functions.pay:${'0'.repeat(70)}` } : {};
  const { client, id, names, counts } = await setUpPair(
    (seen) =>
      seen.step === 0 ? { thinking: 'Pay first.', calls: [{ ...call('pay'), ...odd }] } : failing(503),
    (seen) =>
      seen.step === 1 ? { thinking: 'Check.', calls: [call('look')] } : { text: seen.results[0].data },
    { apis, tools: [tool('pay', pay, { effect: 'write' }), tool('look', () => 1)] },
  );
  expect(await client.run('agent', 'Go', { id })).toMatchObject({
    text: 'paid',
    iterations: 3,
    model: names[1],
    fallbacks: [{ model: names[0], code: 'provider_unavailable' }],
  });
  expect(pay).toHaveBeenCalledTimes(1);
  expect(counts()).toEqual([3, 2]);
  await expectRunsReplay(client, id);
});

test.each([
  [failing(429, { headers: { 'retry-after': '50' } }), 'rate_limited'],
  [failing(401), 'authentication'],
  [failing(402), 'quota_exhausted'],
  [{ fault: 'stall' }, 'timeout'],
])('%j moves on after one attempt', async (reply, code) => {
  const { client, counts } = await setUpPair(() => reply, [{ text: 'Second' }], {
    modelOptions: { timeout: '2s' },
  });
  expect(await client.run('agent', 'Go')).toMatchObject({ text: 'Second', fallbacks: [{ code }] });
  expect(counts()).toEqual([1, 1]);
});

test('an invalid request does not trigger a fallback', async () => {
  const { client, counts } = await setUpPair([failing(400)], []);
  expect((await client.run('agent', 'Go')).error.code).toBe('bad_request');
  expect(counts()).toEqual([1, 0]);
});

test('a worker remembers an outage, and probes for recovery', async () => {
  const { client, counts } = await setUpPair(
    [failing(401), { text: 'First' }, { text: 'First' }],
    () => ({ text: 'Second' }),
    { workerOptions: { outageProbeMs: 20_000 } },
  );
  const ask = async () => (await client.run('agent', 'Go')).text;
  expect([await ask(), await ask(), counts()]).toEqual(['Second', 'Second', [1, 2]]);
  const getRealTime = Date.now;
  const clock = jest.spyOn(Date, 'now').mockImplementation(() => getRealTime() + 20_000);
  afterTest(() => clock.mockRestore());
  expect([await ask(), await ask()]).toEqual(['First', 'First']);
});

test("one tenant's bad key does not divert the others", async () => {
  const { client } = await setUpPair([failing(401), { text: 'First' }], () => ({ text: 'Second' }), {
    perContext: true,
  });
  await client.run('agent', 'Go', { context: { tenant: 'a' } });
  expect((await client.run('agent', 'Go', { context: { tenant: 'b' } })).text).toBe('First');
});

test('if every model fails, the one with a transient error is retried', async () => {
  const { client, names } = await setUpPair([failing(429), failing(429), { text: 'First' }], () =>
    failing(401),
  );
  expect(await client.run('agent', 'Go')).toMatchObject({ text: 'First', model: names[0] });
});
