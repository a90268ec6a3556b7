import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import {
  address,
  call,
  callThenReport,
  createDeferred,
  delay,
  getErrorTypes,
  expectRunsReplay,
  getToolResults,
  fetchRuns,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';

const echo = tool('echo', (input) => input);

test.each(['anthropic', 'openai', 'compatible'])('a tool turn completes on %s', async (api) => {
  const usage = { input: 10, output: 5, cacheRead: 100 };
  const { client, id } = await setUp(
    (seen) =>
      seen.step === 0
        ? { thinking: 'Look it up.', text: 'One moment.', calls: [call('echo', { n: 1 })], usage }
        : { text: `Got ${seen.lastResults[0].data.n}`, usage },
    { api, tools: [echo] },
  );
  expect(await client.run('agent', 'Hello', { id })).toMatchObject({
    status: 'completed',
    text: 'Got 1',
    iterations: 2,
    usage: { inputTokens: 20, outputTokens: 10, cacheReadTokens: 200 },
  });
  expect((await client.open(id).transcript()).map(({ role }) => role)).toEqual([
    'user',
    'assistant',
    'tool',
    'assistant',
  ]);
  await expectRunsReplay(client, id);
});

test('the temporal command gets the answer from plain JSON', async () => {
  const { taskQueue } = await setUp([{ text: 'Plain answer' }]);
  const input = JSON.stringify({ agent: 'agent', message: 'Hello' });
  const flags = [
    '--address',
    address,
    '--type',
    'agentConversation',
    '--task-queue',
    taskQueue,
    '--input',
    input,
  ];
  const { stdout } = await promisify(execFile)(process.env.TEST_TEMPORAL_BINARY, [
    'workflow',
    'execute',
    ...flags,
    '-o',
    'json',
  ]);
  expect(JSON.parse(stdout).result).toMatchObject({ status: 'completed', text: 'Plain answer' });
});

test('the calls of one reply run side by side, and their results keep call order', async () => {
  let started = 0;
  const waitAtBarrier = tool('meet', async ({ n }) => {
    started++;
    await waitUntil(() => started === 3);
    await delay(300 - 100 * n);
    return n;
  });
  const { client, id } = await setUp(callThenReport(...[1, 2, 3].map((n) => call('meet', { n }))), {
    tools: [waitAtBarrier],
  });
  const { text } = await client.run('agent', 'Go', { id });
  expect(JSON.parse(text).map(({ data }) => data)).toEqual([1, 2, 3]);
  expect(getToolResults(await client.open(id).transcript()).map(({ data }) => data)).toEqual([1, 2, 3]);
});

test('with parallel calls off, calls that a model makes anyway run one at a time', async () => {
  const order = [];
  const slow = tool('slow', async ({ n }) => {
    order.push(`start ${n}`);
    await delay(100);
    order.push(`end ${n}`);
  });
  const { client, provider } = await setUp(callThenReport(call('slow', { n: 1 }), call('slow', { n: 2 })), {
    tools: [slow],
    parallelToolCalls: false,
  });
  await client.run('agent', 'Go');
  expect(provider.requests[0].body.tool_choice.disable_parallel_tool_use).toBe(true);
  expect(order).toEqual(['start 1', 'end 1', 'start 2', 'end 2']);
});

test('at the cap no call runs, each is answered, and the next message works', async () => {
  const run = jest.fn();
  const { chat } = await setUp(
    (seen) =>
      seen.userTexts.length === 1
        ? { text: 'Working.', calls: [call('work'), call('work')] }
        : { text: 'Hello again' },
    { tools: [tool('work', run)], maxIterations: 1 },
  );
  expect(await (await chat.send('Go')).result()).toMatchObject({
    status: 'max_iterations',
    text: 'Working.',
    iterations: 1,
  });
  expect(run).not.toHaveBeenCalled();
  expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(['not_started', 'not_started']);
  expect(await (await chat.send('Hello')).result()).toMatchObject({
    status: 'completed',
    text: 'Hello again',
  });
});

test('the default cap is 10, and a capped run fails its workflow with the result in the details', async () => {
  const { client, id } = await setUp(() => ({ calls: [call('echo')] }), { tools: [echo] });
  expect(await client.run('agent', 'Go', { id })).toMatchObject({ status: 'max_iterations', iterations: 10 });
  await expect(client.temporal.workflow.result(id)).rejects.toMatchObject({
    cause: { type: 'max_iterations', nonRetryable: true, details: [{ iterations: 10 }] },
  });
});

test.each(['anthropic', 'openai', 'compatible'])('blank replies and results do not block %s', async (api) => {
  const { chat } = await setUp(
    [{ text: ' ', calls: [call('blank'), call('nothing')] }, {}, { text: 'Still here' }],
    {
      api,
      tools: [tool('blank', () => ''), tool('nothing', () => undefined)],
    },
  );
  expect(await (await chat.send('Go')).result()).toMatchObject({ status: 'completed', text: '' });
  expect(getToolResults(await chat.transcript())).toEqual([
    { success: true, data: '' },
    { success: true, data: null },
  ]);
  expect((await (await chat.send('Hello?')).result()).text).toBe('Still here');
});

test('blank and repeated call ids get results and keys of their own', async () => {
  const keys = new Set();
  const keyed = tool('keyed', ({ n }, { idempotencyKey }) => keys.add(idempotencyKey) && n);
  const calls = ['same', 'same', ''].map((id, n) => ({ ...call('keyed', { n }), id }));
  const { client } = await setUp(
    (seen) => (seen.step < 2 ? { calls } : { text: seen.results.map(({ data }) => data).join() }),
    {
      api: 'compatible',
      tools: [keyed],
    },
  );
  expect((await client.run('agent', 'Go')).text).toBe('0,1,2,0,1,2');
  expect(keys.size).toBe(6);
});

test('interleaved conversations on one worker share nothing', async () => {
  const whoami = tool('whoami', (_, { context }) => context.user);
  const { client } = await setUp(
    (seen) =>
      seen.step < 3
        ? { calls: [call('whoami')] }
        : { text: [seen.system, ...seen.userTexts, ...seen.results.map(({ data }) => data)].join() },
    { tools: [whoami], instructions: ({ user }) => user },
  );
  const users = ['a', 'b', 'c', 'd'];
  const results = await Promise.all(users.map((user) => client.run('agent', user, { context: { user } })));
  expect(results.map(({ text }) => text)).toEqual(users.map((user) => Array(5).fill(user).join()));
});

test('a repeated run returns the first result, and is refused if it differs', async () => {
  const { client, id, provider, worker } = await setUp([{ text: 'First' }]);
  const run = (message, context) => client.run('agent', message, { id, context });
  const results = await Promise.all([run('Go', { a: 1, b: 2 }), run('Go', { a: 1, b: 2 })]);
  await worker.stop();
  results.push(await run('Go', { b: 2, a: 1 }));
  expect(results.map(({ text }) => text)).toEqual(['First', 'First', 'First']);
  expect(provider.requests).toHaveLength(1);
  await expect(run('Other', { a: 1, b: 2 })).rejects.toMatchObject({ code: 'id_conflict' });
  await expect(run('Go', { a: 2 })).rejects.toMatchObject({ code: 'id_conflict' });
});

describe('cancelling the workflow', () => {
  test('aborts the provider request', async () => {
    const { client, id, provider } = await setUp([{ text: 'Half', fault: 'stall' }]);
    const turn = await client.start('agent', 'Go', { id });
    await waitUntil(() => provider.requests.length === 1);
    await client.temporal.workflow.getHandle(id).cancel();
    await provider.requests[0].closed;
    expect((await turn.result()).status).toBe('stopped');
    expect((await client.temporal.workflow.getHandle(id).describe()).status.name).toBe('CANCELLED');
  });

  test("aborts the tools' signal, and still answers every call", async () => {
    const [running, aborted] = [new Set(), new Set()];
    const hang = (effect) =>
      tool(
        effect,
        (_, { signal }) => {
          running.add(effect);
          return new Promise((_, reject) =>
            signal.addEventListener('abort', () => aborted.add(effect) && reject(signal.reason)),
          );
        },
        { effect },
      );
    const effects = ['read', 'idempotent', 'write'];
    const { client, id } = await setUp([{ calls: effects.map((effect) => call(effect)) }], {
      tools: effects.map(hang),
    });
    const turn = await client.start('agent', 'Go', { id });
    await waitUntil(() => running.size === 3);
    await client.temporal.workflow.getHandle(id).cancel();
    expect((await turn.result()).status).toBe('stopped');
    await waitUntil(() => aborted.size === 3);
    expect(getErrorTypes(getToolResults(await client.open(id).transcript()))).toEqual([
      'interrupted',
      'outcome_unknown',
      'outcome_unknown',
    ]);
    await expectRunsReplay(client, id);
  });
});

describe('heartbeats and worker shutdown', () => {
  test('a quiet tool and a quiet model outlast the heartbeat timeout', async () => {
    const run = jest.fn(() => delay(6_500, 'late'));
    const script = async (seen) =>
      seen.userTexts[0] === 'model' ? delay(6_500, { text: 'late' }) : callThenReport(call('quiet'))(seen);
    const { client, provider } = await setUp(script, { tools: [tool('quiet', run, { effect: 'write' })] });
    const results = await Promise.all([client.run('agent', 'tool'), client.run('agent', 'model')]);
    expect(results.map(({ text }) => text)).toEqual(['[{"success":true,"data":"late"}]', 'late']);
    expect(provider.requests).toHaveLength(3);
  });

  test('a deploy in mid-stream moves the call to another worker, and costs no attempt', async () => {
    const { client, provider, worker, work, agent } = await setUp(
      [{ text: 'Half', fault: 'stall' }, { text: 'Whole' }],
      {
        modelOptions: { retry: { maximumAttempts: 1 } },
      },
    );
    const turn = await client.start('agent', 'Go');
    await waitUntil(() => provider.requests.length === 1);
    await work([agent]);
    await worker.stop();
    expect(await turn.result()).toMatchObject({ status: 'completed', text: 'Whole', iterations: 1 });
  });

  test('a shutdown waits for a running write, however long, and records its real result', async () => {
    const started = createDeferred();
    const write = tool('write', (_, { signal }) => (started.resolve(), delay(6_500, 'written', { signal })), {
      effect: 'write',
    });
    const { client, worker, work, agent, id } = await setUp(callThenReport(call('write')), {
      tools: [write],
    });
    const turn = await client.start('agent', 'Go', { id });
    await started.promise;
    await work([agent]);
    await worker.stop();
    expect(JSON.parse((await turn.result()).text)).toEqual([{ success: true, data: 'written' }]);
    expect(
      (await fetchRuns(client, id))[0].events.filter((event) => event.activityTaskTimedOutEventAttributes),
    ).toEqual([]);
  });
});
