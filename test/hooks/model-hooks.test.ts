import { defineAgent, defineSubagent, GuardrailError } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { z } from 'zod';
import { BoundAgent } from '../../src/agents/resolve';
import {
  call,
  callThenReport,
  createTaskQueue,
  expectRunsReplay,
  fetchHistoryText,
  fetchRuns,
  setUp,
  startMockProvider,
  tool,
} from '../support/harness';

const CARD = '4111111111111111';
const redact = (value) => JSON.parse(JSON.stringify(value).replaceAll(CARD, '[card]'));
const block = (value) => {
  if (JSON.stringify(value).includes('forbidden')) throw new GuardrailError('unsafe', 'Blocked.');
};
const sendMessage = async (chat, text) => (await chat.send(text)).result();
const getBodies = (provider) => JSON.stringify(provider.requests.map(({ body }) => body));

test('a redacted card reaches no fallback, repair, nested subagent or handoff target', async () => {
  const { client, work } = await createTaskQueue();
  const failing = await startMockProvider(() => ({ error: { status: 401 } }));
  const provider = await startMockProvider([
    { calls: [call('transfer_to_billing')] },
    { calls: [call('child', { message: `Check ${CARD}` })], thinking: `It is ${CARD}` },
    { calls: [call('grandchild', { message: `Check ${CARD}` })] },
    { text: `Valid: ${CARD}` },
    { text: `Valid: ${CARD}` },
    { text: `Not JSON: ${CARD}` },
    { text: '{"isValid":true}' },
  ]);
  const model = provider.anthropic();
  const delegateTo = (agent) => [defineSubagent({ agent, description: 'Use to check a card.' })];
  const agentNames = new Set();
  const beforeModelCall = (request, { agent }) => {
    agentNames.add(agent);
    return redact(request);
  };
  await work([
    defineAgent({
      name: 'agent',
      model: failing.anthropic(),
      fallback: [model],
      handoffs: ['billing'],
      hooks: { beforeModelCall },
    }),
    defineAgent({
      name: 'billing',
      model,
      tools: delegateTo('child'),
      output: z.object({ isValid: z.boolean() }),
    }),
    defineAgent({ name: 'child', model, tools: delegateTo('grandchild') }),
    defineAgent({ name: 'grandchild', model }),
  ]);
  expect(await client.run('agent', `My card is ${CARD}`)).toMatchObject({ output: { isValid: true } });
  expect([...agentNames]).toEqual(['agent', 'billing', 'child', 'grandchild']);
  expect(getBodies(failing)).toContain('[card]');
  expect(getBodies(failing) + getBodies(provider)).not.toContain(CARD);
});

test('a hook that mutates its request covers the probe and the summary, and not the transcript', async () => {
  const seen = [];
  const beforeModelCall = (request, { purpose }) => {
    seen.push([purpose, JSON.stringify(request).includes(CARD)]);
    for (const message of request.messages) Object.assign(message, redact(message));
  };
  const { chat, provider } = await setUp(
    () => (seen.length === 2 ? { error: { status: 400, message: 'No' } } : { text: 'Two' }),
    { hooks: { beforeModelCall } },
  );
  await sendMessage(chat, `${CARD} ${'padding '.repeat(300)}`);
  expect(await sendMessage(chat, `Again ${CARD}`)).toMatchObject({ text: 'Two' });
  expect(seen).toEqual(
    expect.arrayContaining([
      ['probe', true],
      ['summary', true],
    ]),
  );
  expect(seen.at(-1)).toEqual(['step', true]);
  expect(getBodies(provider)).not.toContain(CARD);
});

test("a summary's chunks do not split a card, whose parts a hook would not match", async () => {
  const { chat, provider } = await setUp(
    () => (provider.requests.length === 2 ? { error: { status: 400, message: 'No' } } : { text: 'Two' }),
    { hooks: { beforeModelCall: redact } },
  );
  await sendMessage(chat, `${CARD},`.repeat(601));
  expect(await sendMessage(chat, 'Again')).toMatchObject({ text: 'Two' });
  const chunks = provider.requests
    .flatMap(({ userTexts }) => userTexts)
    .filter((text) => /^Summary so/.test(text));
  expect(chunks.length).toBeGreaterThan(1);
  expect(chunks.join().match(/41+|1{4,}/g)).toBeNull();
});

test('two instances of one hook class both run, and a shared function runs once', () => {
  class Redactor {
    beforeModelCall() {}
  }
  const countHooks = (own, inherited) =>
    new BoundAgent({ hooks: own }, {}, [new BoundAgent({ hooks: inherited }, {})]).getHooks('beforeModelCall')
      .length;
  const shared = new Redactor();
  expect(countHooks(shared, new Redactor())).toBe(2);
  expect(countHooks(shared, shared)).toBe(1);
  expect(countHooks({ beforeModelCall: redact }, { beforeModelCall: redact })).toBe(1);
});

test('a blocked message reaches no provider, and the next turn works with its reasoning', async () => {
  const { chat, provider } = await setUp([{ text: 'One', thinking: 'Earlier thought' }, { text: 'Two' }], {
    hooks: { beforeModelCall: block },
  });
  await sendMessage(chat, 'Hello');
  expect(await sendMessage(chat, 'forbidden')).toMatchObject({
    status: 'refused',
    error: { code: 'unsafe', message: 'Blocked.' },
  });
  expect(await sendMessage(chat, 'Sorry')).toMatchObject({ status: 'completed', text: 'Two' });
  expect(getBodies(provider)).not.toContain('forbidden');
  expect(getBodies(provider)).toContain('Earlier thought');
});

test.each([
  ['blocks', block, { status: 'refused', error: { code: 'unsafe' } }],
  [
    'throws',
    (reply) => Promise.reject(new Error(JSON.stringify(reply))),
    { status: 'failed', error: { code: 'hook_failed' } },
  ],
  ['returns no reply', () => true, { status: 'failed', error: { code: 'hook_failed' } }],
])(
  'if afterModelCall %s, the reply is billed once, and is not read, run or stored',
  async (_, hook, expected) => {
    const run = jest.fn();
    const reply = {
      text: ['forbidden', ' text'],
      chunkDelayMs: 100,
      calls: [call('pay')],
      usage: { output: 7 },
    };
    const { chat, client, id, provider } = await setUp([reply], {
      tools: [tool('pay', run)],
      hooks: { afterModelCall: hook },
    });
    const turn = await chat.send('Hello');
    const events = await Array.fromAsync(turn.events());
    expect(await turn.result()).toMatchObject({ ...expected, text: '', usage: { outputTokens: 7 } });
    expect(JSON.stringify(events) + (await fetchHistoryText(client, id))).not.toContain('forbidden');
    expect(provider.requests).toHaveLength(1);
    expect(run).not.toHaveBeenCalled();
  },
);

test('a replaced reply is stored without its reasoning', async () => {
  const { chat, client, id } = await setUp([{ text: `It is ${CARD}`, thinking: CARD }], {
    hooks: { afterModelCall: redact },
  });
  expect(await sendMessage(chat, 'Hello')).toMatchObject({ text: 'It is [card]' });
  expect(await fetchHistoryText(client, id)).not.toContain(CARD);
  await expectRunsReplay(client, id);
});

test('hooks add no activity to the history', async () => {
  const hook = jest.fn();
  const listActivities = async (hooks) => {
    const { chat, client, id } = await setUp(callThenReport(call('pay')), {
      tools: [tool('pay', () => 'Paid', { effect: 'write' })],
      hooks,
    });
    await sendMessage(chat, 'Pay');
    const [{ events }] = await fetchRuns(client, id);
    return events
      .filter((event) => event.activityTaskScheduledEventAttributes ?? event.markerRecordedEventAttributes)
      .map(({ eventType }) => eventType);
  };
  const hooks = { beforeModelCall: hook, afterModelCall: hook, beforeToolCall: hook, afterToolCall: hook };
  expect(await listActivities(hooks)).toEqual(await listActivities(undefined));
  expect(hook).toHaveBeenCalledTimes(6);
});

test('a misspelled hook is rejected', async () => {
  const { work } = await createTaskQueue();
  const agent = defineAgent({ name: 'agent', model: scriptedModel([]), hooks: { beforeModelcall: block } });
  await expect(work([agent])).rejects.toThrow('beforeModelCall');
});
