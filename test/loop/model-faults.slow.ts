import { call, fastRetry, getToolResults, setUp, tool } from '../support/harness';

describe.each(['anthropic', 'openai', 'compatible'])('%s', (api) => {
  test('cut, dropped, stalled and overloaded streams are retried, and never taken as the answer', async () => {
    const faults = ['cut', 'drop', 'stall', 'overloaded-event'].map((fault) => ({ text: 'Fragment', fault }));
    // On a busy machine, `idleTimeout` can also end an attempt that has no fault.
    const { client, id } = await setUp(() => faults.shift() ?? { text: 'Whole' }, {
      api,
      modelOptions: { idleTimeout: '1s', retry: { ...fastRetry, maximumAttempts: 10 } },
    });
    expect(await client.run('agent', 'Go', { id })).toMatchObject({
      status: 'completed',
      text: 'Whole',
      iterations: 1,
    });
    expect(JSON.stringify(await client.open(id).transcript())).not.toContain('Fragment');
  });

  test('retries are bounded, and do not multiply', async () => {
    const modelOptions = { retry: { maximumAttempts: 2, initialInterval: 10 } };
    const { client, provider } = await setUp(() => ({ error: { status: 503 } }), { api, modelOptions });
    expect(await client.run('agent', 'Go')).toMatchObject({
      status: 'failed',
      iterations: 0,
      error: { code: 'provider_unavailable' },
    });
    expect(provider.requests).toHaveLength(2);
  });

  test('a refusal ends the turn, and is left out of the next request', async () => {
    const { chat, provider } = await setUp([{ text: 'No.', stop: 'refusal' }, { text: 'Yes' }], { api });
    expect((await (await chat.send('Something bad')).result()).status).toBe('refused');
    expect((await (await chat.send('Something good')).result()).text).toBe('Yes');
    expect(provider.requests[1].userTexts).toEqual(['Something good']);
  });
});

test('Retry-After is honoured', async () => {
  const times = [];
  const throttled = { error: { status: 429, type: 'rate_limit_error', headers: { 'retry-after': '3' } } };
  const { client } = await setUp(() => (times.push(Date.now()) === 1 ? throttled : { text: 'Done' }));
  expect((await client.run('agent', 'Go')).text).toBe('Done');
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(2_900);
});

test.each([
  [{ status: 401 }, 'authentication', /key/i],
  [{ status: 400, message: 'Unknown parameter' }, 'bad_request', /Unknown parameter/],
  [
    { status: 429, type: 'insufficient_quota', code: 'insufficient_quota' },
    'quota_exhausted',
    /quota|billing|credit/i,
  ],
])('%j fails at once, and leaves the conversation usable', async (error, code, remedy) => {
  const { chat, provider } = await setUp([{ calls: [call('work')] }, { error }, { text: 'Back' }], {
    api: 'openai',
    tools: [tool('work', () => 1)],
  });
  expect(await (await chat.send('Go')).result()).toMatchObject({
    status: 'failed',
    error: { code, message: expect.stringMatching(remedy) },
  });
  expect(provider.requests).toHaveLength(2);
  expect((await (await chat.send('Again')).result()).text).toBe('Back');
  expect(getToolResults(await chat.transcript())).toHaveLength(1);
});

test("a model's timeout ends an attempt, and closes its connection", async () => {
  const { client, provider } = await setUp(
    () =>
      provider.requests.length === 1 ? { text: Array(200).fill('x'), chunkDelayMs: 100 } : { text: 'Whole' },
    { modelOptions: { timeout: '1500ms' } },
  );
  expect((await client.run('agent', 'Go')).text).toBe('Whole');
  await provider.requests[0].closed;
});

test('a paused reply is appended, and the model is called again', async () => {
  const { client } = await setUp([{ text: 'Searching.', stop: 'pause' }, { text: 'Found' }]);
  expect(await client.run('agent', 'Go')).toMatchObject({ text: 'Found', iterations: 2 });
});

test('refused reasoning is dropped, and stays dropped', async () => {
  const rejected = {
    error: {
      status: 400,
      code: 'invalid_encrypted_content',
      message: 'The encrypted content could not be verified.',
    },
  };
  const step = (thinking) => ({ thinking, calls: [call('work')] });
  const { client, provider } = await setUp([step('Old.'), rejected, step('New.'), { text: 'Done' }], {
    api: 'openai',
    tools: [tool('work', () => 1)],
  });
  expect((await client.run('agent', 'Go')).text).toBe('Done');
  expect(
    provider.requests.map(({ body }) => body.input.filter(({ type }) => type === 'reasoning').length),
  ).toEqual([0, 1, 0, 1]);
});

test('prompt caching is on, and each request extends the one before', async () => {
  const { client, provider } = await setUp(
    (seen) => (seen.step < 2 ? { thinking: 'Hm.', calls: [call('work')] } : { text: 'Done' }),
    { tools: [tool('work', () => 1)] },
  );
  await client.run('agent', 'Go');
  const [first, second, third] = provider.requests;
  expect(first.raw).toContain('cache_control');
  expect(third.body.messages.slice(0, 3)).toEqual(second.body.messages);
});
