import { defineTool, ToolError } from 'perdure';
import { z } from 'zod';
import {
  call,
  callThenReport,
  createDeferred,
  delay,
  getErrorTypes,
  expectRunsReplay,
  fetchHistoryText,
  logs,
  getToolResults,
  fetchRuns,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';

async function runToolCalls(tools, ...calls) {
  const { client, id } = await setUp((seen) => (seen.step === 0 ? { calls } : { text: 'Done' }), { tools });
  expect((await client.run('agent', 'Go', { id })).status).toBe('completed');
  return getToolResults(await client.open(id).transcript());
}

const fail = (error) => () => {
  throw error;
};

test('truncation never cuts a character in half, and broken text is repaired', async () => {
  const text = `${'a'.repeat(7_999)}😀tail`;
  const tools = [
    tool('long', () => text),
    tool('broken', () => ({ text: 'half \ud83d' })),
    tool('short', () => ['12345'], { maxResultChars: 4 }),
  ];
  expect(
    (await runToolCalls(tools, call('long'), call('broken'), call('short'))).map(({ data }) => data),
  ).toEqual([
    { truncated: true, chars_omitted: 6, content: 'a'.repeat(7_999) },
    { text: 'half \ufffd' },
    { truncated: true, chars_omitted: 5, content: '["12' },
  ]);
});

describe('invalid and truncated tool arguments', () => {
  test('blank arguments are an empty object; broken and invalid ones never run', async () => {
    const run = jest.fn(() => 'ran');
    const tools = [tool('bare', run), tool('typed', run, { input: z.object({ count: z.number() }) })];
    const results = await runToolCalls(
      tools,
      call('bare', ''),
      call('typed', '{"count":'),
      call('typed', { count: 'two' }),
    );
    expect(getErrorTypes(results)).toEqual(['ok', 'invalid_json', 'invalid_arguments']);
    expect(results[2].error.message).toMatch(/count: .*expected number/);
    expect(run.mock.calls.map(([input]) => input)).toEqual([{}]);
  });

  const cut = { stop: 'length', calls: [call('work', '{"text":"unfini')], usage: { output: 32_000 } };

  test('a cut reply is asked for again with a higher cap', async () => {
    const run = jest.fn();
    const { client, provider } = await setUp([cut, { text: 'Whole', usage: { output: 1 } }], {
      tools: [tool('work', run)],
    });
    expect(await client.run('agent', 'Go')).toMatchObject({
      text: 'Whole',
      iterations: 1,
      usage: { outputTokens: 32_001 },
    });
    expect(provider.requests.map(({ body }) => body.max_tokens)).toEqual([32_000, 64_000]);
    expect(run).not.toHaveBeenCalled();
  });

  test("under the user's own cap the model is told, a bounded number of times", async () => {
    const run = jest.fn();
    const { client, provider } = await setUp(() => cut, {
      tools: [tool('work', run)],
      modelOptions: { maxOutputTokens: 50 },
    });
    expect(await client.run('agent', 'Go')).toMatchObject({
      status: 'failed',
      iterations: 3,
      error: { code: 'output_cut_off' },
    });
    expect(provider.requests[1].raw).toContain('cut off by the output limit');
    expect(provider.requests.map(({ body }) => body.max_tokens)).toEqual([50, 50, 50]);
    expect(run).not.toHaveBeenCalled();
  });
});

test('results are made plain JSON, and an unusable one is never run again', async () => {
  const row = {
    at: new Date(0),
    big: 2n ** 64n,
    nan: NaN,
    gone: undefined,
    tags: new Set(['a']),
    by: new Map([['k', 1]]),
    raw: Buffer.from('hi'),
  };
  const cycle = {};
  cycle.self = cycle;
  const loop = jest.fn(() => cycle);
  const results = await runToolCalls([tool('row', () => row), tool('loop', loop)], call('row'), call('loop'));
  expect(results[0].data).toEqual({
    at: '1970-01-01T00:00:00.000Z',
    big: '18446744073709551616',
    nan: null,
    tags: ['a'],
    by: { k: 1 },
    raw: 'aGk=',
  });
  expect(results[1].error).toMatchObject({
    error_type: 'invalid_output',
    message: expect.stringContaining('loop ran'),
    retry_suggested: false,
  });
  expect(loop).toHaveBeenCalledTimes(1);
});

test('an output schema checks the result and drops other fields', async () => {
  const checked = tool('checked', (input) => input, { output: z.object({ total: z.number() }) });
  const results = await runToolCalls(
    [checked],
    call('checked', { total: 1, card: '4111' }),
    call('checked', { total: 'x' }),
  );
  expect(results[0]).toEqual({ success: true, data: { total: 1 } });
  expect(results[1].error.error_type).toBe('invalid_output');
});

test('each call settles on its own, with an accurate error', async () => {
  const tools = [
    tool('slow', () => delay(200, 'fine')),
    tool('crash', fail(new Error('boom'))),
    tool('default', () => 'named default'),
  ];
  const results = await runToolCalls(tools, call('slow'), call('crash'), call('invented'), call('default'));
  expect(getErrorTypes(results)).toEqual(['ok', 'tool_failed', 'unknown_tool', 'ok']);
  expect(results[1].error.message).toBe('boom');
  expect(results[2].error.message).toContain('"slow", "crash"');
});

test('a transform applies exactly once, with the context typed and parsed the same way', async () => {
  const context = z.object({ factor: z.number().transform((factor) => factor + 1) });
  const cents = defineTool({
    name: 'cents',
    description: 'Use for cents.',
    context,
    input: z.object({
      amount: z.number().transform((amount) => amount * 100),
      unit: z.string().default('EUR'),
    }),
    run: (input, run) => ({ ...input, ...run.context }),
  });
  const { client } = await setUp(callThenReport(call('cents', { amount: 2 })), { tools: [cents], context });
  const { text } = await client.run('agent', 'Go', { context: { factor: 1 } });
  expect(JSON.parse(text)[0].data).toEqual({ amount: 200, unit: 'EUR', factor: 2 });
});

describe('retries and timeouts by tool effect', () => {
  test.each([
    ['read', {}, 'tool_failed'],
    ['read', { quick: true }, 'tool_failed'],
    ['idempotent', {}, 'outcome_unknown'],
  ])('a %s tool %j is retried by policy, with one key', async (effect, options, exhausted) => {
    const attempts = [];
    const flaky = ({ recovers }, { idempotencyKey, attempt }) => {
      attempts.push({ recovers, idempotencyKey });
      if (!recovers || attempt < 3) throw new Error('503');
    };
    const results = await runToolCalls(
      [tool('flaky', flaky, { effect, ...options })],
      call('flaky', { recovers: true }),
      call('flaky'),
    );
    expect(getErrorTypes(results)).toEqual(['ok', exhausted]);
    expect(attempts).toHaveLength(6);
    expect(new Set(attempts.map((attempt) => JSON.stringify(attempt))).size).toBe(2);
  });

  test.each(['read', 'write'])(
    'ToolError from a %s tool is an answer, retried only on request',
    async (effect) => {
      const [missing, busy] = [
        jest.fn(fail(new ToolError('not_found', 'No order'))),
        jest.fn(fail(new ToolError('busy', 'Later', { retry: true }))),
      ];
      const results = await runToolCalls(
        [tool('missing', missing, { effect }), tool('busy', busy, { effect })],
        call('missing'),
        call('busy'),
      );
      expect(results.map(({ error }) => error)).toEqual([
        { error_type: 'not_found', message: 'No order', retry_suggested: false },
        { error_type: 'busy', message: 'Later', retry_suggested: true },
      ]);
      expect(missing).toHaveBeenCalledTimes(1);
      expect(busy.mock.calls.map(([, { attempt }]) => attempt)).toEqual([1, 2, 3]);
    },
  );

  test('a timeout aborts the signal; a write is then unknown and not retried', async () => {
    const signals = { read: [], write: [] };
    const hang = (effect) =>
      tool(effect, (_, { signal }) => signals[effect].push(signal) && new Promise(() => {}), {
        effect,
        timeout: 50,
      });
    const results = await runToolCalls([hang('read'), hang('write')], call('read'), call('write'));
    expect(getErrorTypes(results)).toEqual(['timeout', 'outcome_unknown']);
    expect(results[1].error.retry_suggested).toBe(false);
    expect([signals.read, signals.write].map((list) => list.map(({ aborted }) => aborted))).toEqual([
      [true, true, true],
      [true],
    ]);
  });

  test('the same write is refused while pending, and after an unknown outcome until it is resolved', async () => {
    const pay = jest.fn(fail(new Error('socket hang up')));
    const payments = [call('pay', { order: 1, memo: 'a' }), call('pay', { memo: 'b', order: 1 })];
    const { chat } = await setUp((seen) => (seen.step < 2 ? { calls: payments } : { text: 'Sorry' }), {
      tools: [tool('pay', pay, { effect: undefined, key: ({ order }) => String(order) })],
    });
    const first = await chat.send('Pay');
    const { unknownOutcomes } = await first.result();
    expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual([
      'outcome_unknown',
      ...Array(3).fill('duplicate_call'),
    ]);
    expect(pay).toHaveBeenCalledTimes(1);
    await chat.resolveOutcome(unknownOutcomes[0].id, { status: 'not_applied', by: 'ops-1' });
    await (await chat.send('It did not arrive; pay again')).result();
    expect(pay).toHaveBeenCalledTimes(2);
  });

  test('a message that was queued before the unknown outcome does not lift the refusal', async () => {
    const queued = createDeferred();
    const pay = jest.fn(() => queued.promise.then(fail(new Error('lost'))));
    const { chat } = await setUp(callThenReport(call('pay')), {
      tools: [tool('pay', pay, { effect: 'write' })],
    });
    await chat.send('Pay');
    const second = await chat.send('Hurry up');
    queued.resolve();
    expect(getErrorTypes(JSON.parse((await second.result()).text))).toEqual(['duplicate_call']);
    expect(pay).toHaveBeenCalledTimes(1);
  });
});

test('quick tools add no activity to history, and survive queries, signals and eviction', async () => {
  const quick = tool('quick', () => delay(20, 'fast'), { quick: true });
  const { chat, client, id } = await setUp(
    (seen) => (seen.step < 6 ? { calls: [call('quick'), call('quick')] } : { text: 'Done' }),
    {
      tools: [quick],
      workerOptions: { temporal: { maxCachedWorkflows: 0 } },
    },
  );
  const result = (await chat.send('Go')).result();
  let done = false;
  void result.then(() => (done = true));
  await waitUntil(async () => {
    await Promise.all([
      chat.status(),
      client.temporal.workflow.getHandle(id).signal('dismiss', { id: 'none' }),
    ]);
    return done;
  });
  expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(Array(12).fill('ok'));
  const [{ events }] = await fetchRuns(client, id);
  expect(events.filter((event) => event.activityTaskScheduledEventAttributes)).toHaveLength(7);
  await expectRunsReplay(client, id);
});

test('no credential reaches history or logs', async () => {
  const [apiKey, inEnvironment, inUrl, inHeader] = [
    'planted-provider-key',
    'planted-in-environment',
    'planted-in-url',
    'planted-in-header',
  ];
  process.env.ERP_TOKEN = inEnvironment;
  const leak = tool(
    'leak',
    fail(
      new Error(`postgres://erp:${inUrl}@db failed with ${inEnvironment}, Authorization: Bearer ${inHeader}`),
    ),
  );
  const replies = [
    { calls: [call('leak')] },
    { error: { status: 400, message: `Bad request from ${apiKey}` } },
  ];
  const { client, id } = await setUp(replies, {
    tools: [leak],
    providerOptions: { apiKey },
    modelOptions: { apiKey },
  });
  expect((await client.run('agent', 'Go', { id })).error.code).toBe('bad_request');
  delete process.env.ERP_TOKEN;
  const history = await fetchHistoryText(client, id);
  expect(history).toContain('postgres://[redacted]@db');
  expect(history).not.toMatch(/planted|\.ts:\d/);
  expect(
    JSON.stringify(logs, (_, value) =>
      value instanceof Error ? value.message : typeof value === 'bigint' ? 0 : value,
    ),
  ).not.toContain('planted');
});
