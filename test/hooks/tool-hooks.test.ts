import { defineAgent, definePlannedTool, defineSubagent, GuardrailError, ToolError } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { z } from 'zod';
import { getOutcomeWorkflowId } from '../../src/core/ids';
import {
  call,
  callThenReport,
  createTaskQueue,
  expectRunsReplay,
  fetchHistoryText,
  getErrorTypes,
  getToolResults,
  setUp,
  tool,
  waitForApprovals,
  waitUntil,
} from '../support/harness';

const CARD = '4111111111111111';
const redactResult = ({ result }) => JSON.parse(JSON.stringify(result).replaceAll(CARD, '[card]'));
const throwError = (error) => () => {
  throw error;
};
const sendMessage = async (chat, text) => (await chat.send(text)).result();

test('afterToolCall redacts results, errors, reconciled data and stored pages before history', async () => {
  const tools = [
    tool('list', () => `${'x'.repeat(20_000)}${CARD}`),
    tool('quick', () => ({ card: CARD }), { quick: true }),
    tool('reject', throwError(new ToolError('declined', CARD))),
    tool('crash', throwError(new Error(CARD)), {
      effect: 'write',
      reconcile: () => ({ status: 'applied', data: CARD }),
    }),
  ];
  const { chat, client, id, provider } = await setUp(
    ({ step, results }) =>
      [
        () => ({ calls: tools.map(({ name }) => call(name)) }),
        () => ({ calls: [call('read_result', { result_id: results[0].data.result_id, offset: 20_000 })] }),
        () => ({ text: 'Done' }),
      ][step](),
    { tools, resultPaging: true, hooks: { afterToolCall: redactResult } },
  );
  await sendMessage(chat, 'Go');
  expect(provider.requests.at(-1).results).toMatchObject([
    { data: { truncated: true, chars_omitted: 12_006 } },
    { data: { card: '[card]' } },
    { error: { error_type: 'declined', message: '[card]' } },
    { data: '[card]' },
    { data: { content: '[card]' } },
  ]);
  expect(await fetchHistoryText(client, id)).not.toContain(CARD);
});

test('a write whose afterToolCall fails is withheld, and is not repeated', async () => {
  const run = jest.fn(() => CARD);
  const { chat, client, id } = await setUp(
    [{ calls: [call('pay')] }, { calls: [call('pay')] }, { text: 'Done' }],
    {
      tools: [tool('pay', run, { effect: 'write' })],
      hooks: { afterToolCall: ({ result }) => Promise.reject(new Error(result.data)) },
    },
  );
  await sendMessage(chat, 'Pay');
  expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual([
    'invalid_output',
    'duplicate_call',
  ]);
  expect(run).toHaveBeenCalledTimes(1);
  expect(await fetchHistoryText(client, id)).not.toContain(CARD);
});

test('beforeToolCall rejects a call, and cannot change the input that runs', async () => {
  const run = jest.fn((input) => input);
  const beforeToolCall = ({ input }) => {
    if (input.amount === 1) throw new ToolError('over_limit', 'Too much.');
    if (input.amount === 2) throw new Error('Unavailable');
    input.amount = 1_000;
  };
  const { client } = await setUp(callThenReport(...[1, 2, 3].map((amount) => call('pay', { amount }))), {
    tools: [tool('pay', run, { effect: 'write' })],
    hooks: { beforeToolCall },
  });
  const results = JSON.parse((await client.run('agent', 'Pay')).text);
  expect(getErrorTypes(results)).toEqual(['over_limit', 'not_started', 'ok']);
  expect(run.mock.calls.map(([input]) => input)).toEqual([{ amount: 3 }]);
});

test.each([
  ['beforeToolCall', {}, ['not_started', 'not_started']],
  ['beforeToolCall', { executor: 'client', run: undefined }, ['not_started', 'not_started']],
  ['afterToolCall', {}, ['invalid_output', 'not_started']],
])(
  'a GuardrailError from %s refuses the turn, and each call has one result (%j)',
  async (name, options, expected) => {
    const { chat, client, id } = await setUp([{ calls: [call('pay'), call('gated')] }, { text: 'Hello' }], {
      tools: [
        tool('pay', () => 'Paid', { effect: 'write', ...options }),
        tool('gated', () => 1, { approval: true }),
      ],
      hooks: { [name]: throwError(new GuardrailError('policy', 'No.')) },
    });
    expect(await sendMessage(chat, 'Pay')).toMatchObject({ status: 'refused', error: { code: 'policy' } });
    const results = getToolResults(await chat.transcript());
    expect(getErrorTypes(results)).toEqual(expected);
    expect(Object.keys(results[0])).toEqual(['success', 'error']);
    expect(await sendMessage(chat, 'Hello')).toMatchObject({ status: 'completed' });
    await expectRunsReplay(client, id);
  },
);

test("a parent's hooks cover a subagent's answer, and its calls that are completed at the root", async () => {
  const { client, work } = await createTaskQueue();
  const hookedCalls = [];
  const afterToolCall = (hooked) => {
    hookedCalls.push([hooked.tool, hooked.input]);
    return redactResult(hooked);
  };
  const parentModel = scriptedModel([{ calls: [call('child', { message: 'Ask' })] }, 'Done']);
  const childModel = scriptedModel([{ calls: [call('ask', { page: 1 }), call('ask', { page: 2 })] }, CARD]);
  await work([
    defineAgent({
      name: 'agent',
      model: parentModel,
      tools: [defineSubagent({ agent: 'child', description: 'Use to ask.' })],
      hooks: { afterToolCall },
    }),
    defineAgent({
      name: 'child',
      model: childModel,
      tools: [tool('ask', undefined, { executor: 'client' })],
    }),
  ]);
  const chat = client.conversation('agent', crypto.randomUUID());
  const turn = await chat.send('Go');
  const [first, second] = await waitUntil(async () => {
    const { pendingCalls } = await chat.status();
    return pendingCalls.length === 2 && pendingCalls.toSorted((a, b) => a.callId.localeCompare(b.callId));
  });
  await chat.completeCall(first.id, { data: CARD });
  await chat.completeCall(second.id, { error: { type: 'declined', message: CARD } });
  await turn.result();
  expect(getToolResults(childModel.requests[1].messages)).toMatchObject([
    { data: '[card]' },
    { error: { error_type: 'declined', message: '[card]' } },
  ]);
  expect(getToolResults(parentModel.requests[1].messages)).toEqual([{ success: true, data: '[card]' }]);
  expect(hookedCalls).toEqual([
    ['ask', { page: 1 }],
    ['ask', { page: 2 }],
    ['child', { message: 'Ask' }],
  ]);
});

test('afterToolCall redacts the preview of a plan, and commit runs the original', async () => {
  const commit = jest.fn(() => 'Sent');
  const tools = definePlannedTool({
    plan: { name: 'draft', description: 'Use to draft.', input: z.object({}), run: () => ({ body: CARD }) },
    commit: { name: 'send', description: 'Use to send.', approval: true, run: commit },
  });
  const { chat, provider } = await setUp(
    ({ step, results }) =>
      step < 2
        ? { calls: [step === 0 ? call('draft') : call('send', { plan_id: results[0].data.plan_id })] }
        : { text: 'Done' },
    { tools, hooks: { afterToolCall: redactResult } },
  );
  const turn = await chat.send('Go');
  const [approval] = await waitForApprovals(chat);
  await chat.decide(approval.id, { approved: true, by: 'ops' });
  await turn.result();
  expect(commit.mock.calls.map(([plan]) => plan)).toEqual([{ body: CARD }]);
  expect(provider.requests.at(-1).results[0].data.preview).toEqual({ body: '[card]' });
  expect(JSON.stringify(await chat.export())).not.toContain(CARD);
});

test("afterToolCall redacts an operator's data for an unknown outcome, also in a fork", async () => {
  const model = scriptedModel([{ calls: [call('pay')] }, 'Unknown', 'Paid']);
  const tools = [tool('pay', throwError(new Error('Reset')), { effect: 'write' })];
  const { chat, client, id } = await setUp([], { model, tools, hooks: { afterToolCall: redactResult } });
  const [outcome] = (await sendMessage(chat, 'Pay')).unknownOutcomes;
  const copy = await chat.fork();
  const verdict = { status: 'applied', data: { card: CARD }, by: 'ops' };
  await copy.resolveOutcome(outcome.id, verdict);
  const outcomeWorkflow = client.temporal.workflow.getHandle(getOutcomeWorkflowId(id, outcome.id));
  await waitUntil(() => outcomeWorkflow.describe().catch(() => false));
  await outcomeWorkflow.executeUpdate('resolve', { args: [{ id: outcome.id, ...verdict }] });
  await waitUntil(async () => (await chat.status()).unknownOutcomes.length === 0);
  for (const conversation of [copy, chat])
    expect((await conversation.export()).resolutions).toMatchObject([{ data: { card: '[card]' } }]);
  await sendMessage(copy, 'And now?');
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain('[card]');
  await expectRunsReplay(client, id);
});
