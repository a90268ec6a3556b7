import { defineAgent } from 'perdure';
import { connect } from 'perdure/client';
import {
  afterTest,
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

const echoUser = (seen) => ({ text: seen.userTexts.join('|') });
const getResultTexts = async (turns) =>
  (await Promise.all(turns.map((turn) => turn.result()))).map(({ text }) => text);

/** Holds the first turn in a tool until `release` is called. */
async function setUpBusyConversation(options = {}) {
  const [started, released] = [createDeferred(), createDeferred()];
  const hold = tool('hold', () => (started.resolve(), released.promise), options);
  const setting = await setUp(
    (seen) => (seen.userTexts.length === 1 && seen.step === 0 ? { calls: [call('hold')] } : echoUser(seen)),
    { tools: [hold] },
  );
  const first = await setting.chat.send('one');
  await started.promise;
  afterTest(() => released.resolve('done'));
  return { ...setting, first, release: () => released.resolve('done') };
}

test('turns build on each other, and a result can be fetched later from another client', async () => {
  const { chat, address, taskQueue, id, provider } = await setUp(echoUser);
  await (await chat.send('one', { requestId: 'r1' })).result();
  expect(await getResultTexts([await chat.send('two'), await chat.send('one', { requestId: 'r1' })])).toEqual(
    ['one|two', 'one'],
  );
  expect(provider.requests).toHaveLength(2);
  const other = await connect({ address, taskQueue });
  afterTest(() => other.close());
  expect((await other.open(id).turn('r1').result()).text).toBe('one');
  await expect(other.open(id).turn('r9').result()).rejects.toMatchObject({ code: 'not_found' });
});

test('a signal starts and continues a conversation, and a refused one is shown', async () => {
  const { client, chat, id, taskQueue } = await setUp(echoUser);
  const signal = (input) =>
    client.temporal.workflow.signalWithStart('agentConversation', {
      workflowId: id,
      taskQueue,
      args: [{ agent: 'agent', keepOpen: true }],
      signal: 'send',
      signalArgs: [input],
    });
  for (const input of [
    { message: 'one', requestId: 'a' },
    { message: 'one', requestId: 'a' },
    'nonsense',
    { message: 'two', requestId: 'b' },
  ])
    await signal(input);
  expect((await chat.turn('b').result()).text).toBe('one|two');
  expect((await chat.status()).refusedSignal).toMatch(/must be a JSON object/);
});

describe('whenBusy', () => {
  test('queue keeps the order, with more callers waiting than a run has updates', async () => {
    const { chat, release } = await setUpBusyConversation();
    const turns = [];
    for (let n = 0; n < 12; n++) turns.push(await chat.send(`m${n}`));
    release();
    expect((await getResultTexts(turns)).map((text) => text.split('|').at(-1))).toEqual(
      turns.map((_, n) => `m${n}`),
    );
  });

  test('steer joins the turn after the results', async () => {
    const { chat, first, release } = await setUpBusyConversation();
    const second = await chat.send('two', { whenBusy: 'steer' });
    release();
    expect(await getResultTexts([first, second])).toEqual(['one|two', 'one|two']);
    expect((await chat.transcript()).map(({ role }) => role)).toEqual([
      'user',
      'assistant',
      'tool',
      'user',
      'assistant',
    ]);
  });

  test('interrupt stops the turn, and reject refuses', async () => {
    const { chat, first } = await setUpBusyConversation();
    await expect(chat.send('no', { whenBusy: 'reject' })).rejects.toMatchObject({ code: 'busy' });
    const second = await chat.send('two', { whenBusy: 'interrupt' });
    expect((await first.result()).status).toBe('stopped');
    expect(await getResultTexts([second])).toEqual(['one|two']);
  });

  test('the queue is bounded by count and by bytes', async () => {
    const { chat, client, id } = await setUpBusyConversation();
    await chat.send('x'.repeat(600_000));
    await expect(chat.send('x'.repeat(600_000))).rejects.toMatchObject({ code: 'queue_full' });
    const handle = client.temporal.workflow.getHandle(id);
    await Promise.all(Array.from({ length: 99 }, () => handle.signal('send', { message: 'more' })));
    await expect(chat.send('one too many')).rejects.toMatchObject({ code: 'queue_full' });
    await handle.terminate();
  });
});

describe('stop', () => {
  test("closes the provider's connection, and the next send works", async () => {
    const { chat, provider } = await setUp([{ text: 'Half', fault: 'stall' }, { text: 'Next' }]);
    const turn = await chat.send('one');
    await waitUntil(() => provider.requests.length === 1);
    await chat.stop();
    await provider.requests[0].closed;
    expect((await turn.result()).status).toBe('stopped');
    expect(await getResultTexts([await chat.send('two')])).toEqual(['Next']);
  });

  test('every call gets one result, and a started write its real one', async () => {
    const [started, stopping] = [new Set(), createDeferred()];
    const write = async (_, { signal }) => {
      started.add('write');
      await stopping.promise;
      return delay(2_500, 'written', { signal });
    };
    const tools = [
      tool('done', () => 'done'),
      tool('reading', () => started.add('read') && new Promise(() => {})),
      tool('writing', write, { effect: 'write' }),
      tool('gated', () => 'ran', { approval: true }),
    ];
    const { chat, client, id } = await setUp(
      [{ calls: tools.map(({ name }) => call(name)) }, { text: 'Next' }],
      { tools },
    );
    await chat.send('one');
    await waitUntil(
      async () => started.size === 2 && getToolResults(await chat.transcript()).length === 1,
    ).finally(stopping.resolve);
    await chat.stop();
    const results = getToolResults(await chat.transcript());
    expect(getErrorTypes(results)).toEqual(['ok', 'interrupted', 'ok', 'not_started']);
    expect(results[2].data).toBe('written');
    expect(await getResultTexts([await chat.send('two')])).toEqual(['Next']);
    await expectRunsReplay(client, id);
  });
});

test('close lets accepted turns finish, and then refuses', async () => {
  const { chat, release } = await setUpBusyConversation();
  const queued = await chat.send('two');
  const closing = chat.close();
  await waitUntil(() => chat.send('late', { whenBusy: 'reject' }).catch(({ code }) => code === 'closed'));
  release();
  await closing;
  expect(await getResultTexts([queued])).toEqual(['one|two']);
  await expect(chat.send('later')).rejects.toMatchObject({ code: 'closed' });
  await expect(chat.decide('any', { approved: true, by: 'ops' })).rejects.toMatchObject({ code: 'closed' });
  await Promise.all([chat.close(), chat.stop()]);
  expect((await chat.info()).state).toBe('closed');
});

test('another agent or owner is refused', async () => {
  const { client, id } = await setUp(echoUser);
  const as = (agent, context) => client.conversation(agent, id, { context });
  await as('agent', { tenant: 'acme', user: 'u1' }).send('one');
  await expect(as('other').send('two')).rejects.toMatchObject({ code: 'wrong_agent' });
  await expect(as('agent', { tenant: 'globex', user: 'u1' }).send('two')).rejects.toMatchObject({
    code: 'wrong_owner',
  });
  await expect(as('agent', { tenant: 'acme', user: 'u2' }).send('two')).rejects.toMatchObject({
    code: 'wrong_owner',
  });
});

test('a refused start does not use up the id', async () => {
  const { client, chat, id } = await setUp(echoUser);
  expect((await (await client.conversation('agnet', id).send('one')).result()).error.code).toBe(
    'unknown_agent',
  );
  expect(await getResultTexts([await chat.send('one')])).toEqual(['one']);
});

test('an idle conversation has no timer, unless idleTimeout is to close it', async () => {
  const [open, timed] = await Promise.all([setUp(echoUser), setUp(echoUser, { idleTimeout: '1s' })]);
  await getResultTexts([await open.chat.send('one'), await timed.chat.send('one')]);
  await waitUntil(async () => (await timed.chat.info()).state === 'closed');
  expect((await open.chat.info()).state).toBe('idle');
  expect(
    (await fetchRuns(open.client, open.id))[0].events.filter((event) => event.timerStartedEventAttributes),
  ).toEqual([]);
});

test.each([
  [
    { role: 'user', content: 'Order 1?' },
    { role: 'assistant', content: [{ type: 'tool_use', id: 'toolu_1', name: 'pay', input: {} }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'toolu_1', content: 'paid' }] },
  ],
  [
    { role: 'user', content: 'Order 1?' },
    {
      role: 'assistant',
      content: null,
      tool_calls: [{ id: 'c1', type: 'function', function: { name: 'pay', arguments: '{}' } }],
    },
    { role: 'tool', tool_call_id: 'c1', content: 'paid' },
  ],
])('imported history %# continues with no tool run again, and can be imported anew', async (...history) => {
  const pay = jest.fn();
  const { client, id } = await setUp((seen) => ({ text: `${seen.userTexts[0]} ${seen.results[0].data}` }), {
    tools: [tool('pay', pay)],
  });
  const chat = client.conversation('agent', id, { history });
  expect(await getResultTexts([await chat.send('And now?')])).toEqual(['Order 1? paid']);
  expect((await client.run('agent', 'Again?', { history: await chat.transcript() })).text).toBe(
    'Order 1? paid',
  );
  expect(pay).not.toHaveBeenCalled();
});

test('list filters by agent, state and owner', async () => {
  const { client, id } = await setUp(echoUser);
  const awkward = `O'Neil \\ "& Söhne"`;
  await getResultTexts([
    await client.conversation('agent', `${id}-a`, { context: { tenant: awkward, user: 'u1' } }).send('one'),
  ]);
  await client.run('agent', 'one', { id: `${id}-b`, context: { tenant: 'acme', user: 'u2' } });
  const found = async (filter) =>
    (await client.list(filter))
      .map((info) => info.id.at(-1))
      .sort()
      .join('');
  await waitUntil(
    async () => (await found({ state: 'closed' })) === 'b' && (await found({ state: 'idle' })) === 'a',
  );
  const filters = [
    {},
    { agent: 'agent' },
    { agent: 'other' },
    { tenant: awkward },
    { user: 'u2' },
    { state: 'running' },
    { tenant: "' OR '1'='1" },
  ];
  expect(await Promise.all(filters.map(found))).toEqual(['ab', 'ab', '', 'a', 'b', '', '']);
});

describe('deploys', () => {
  test('a changed prompt and tool list take effect at the next turn, and old thinking is left out', async () => {
    const [started, deployed] = [createDeferred(), createDeferred()];
    const hold = tool('hold', () => (started.resolve(), deployed.promise));
    const { chat, worker, work, agent, provider, client, id } = await setUp(
      (seen) =>
        seen.results.length === 0
          ? { thinking: 'Hm.', calls: [call('hold')] }
          : { thinking: 'So.', text: `${seen.system} ${seen.toolNames}` },
      { tools: [hold], instructions: 'Old.' },
    );
    const first = await chat.send('one');
    await started.promise;
    await worker.stop();
    deployed.resolve();
    await work([{ ...agent, instructions: 'New.', tools: [hold, tool('added', () => 1)] }]);
    expect(await getResultTexts([first, await chat.send('two')])).toEqual(['Old. hold', 'New. hold,added']);
    expect(provider.requests.map(({ raw }) => raw.includes('"signature"'))).toEqual([false, true, false]);
    await expectRunsReplay(client, id);
  });

  test('a removed tool or agent gives a clear error, and the conversation stays usable', async () => {
    const { chat, worker, work, agent } = await setUp(callThenReport(call('old')), {
      tools: [tool('old', () => 1)],
    });
    await getResultTexts([await chat.send('one')]);
    await worker.stop();
    const without = await work([defineAgent({ ...agent, name: 'renamed' })]);
    expect((await (await chat.send('two')).result()).error).toEqual({
      code: 'unknown_agent',
      message: expect.stringContaining('"renamed"'),
    });
    await without.stop();
    await work([{ ...agent, tools: [tool('new', () => 1)] }]);
    expect(getErrorTypes(JSON.parse((await getResultTexts([await chat.send('three')]))[0]))).toEqual([
      'unknown_tool',
    ]);
  });
});
