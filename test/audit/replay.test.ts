import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { defineAgent, defineSubagent, GuardrailError, ToolError, withFiles } from 'perdure';
import { replayConversation, scriptedModel } from 'perdure/testing';
import { z } from 'zod';
import { compareTurn } from '../../src/testing/replay/compare';
import { createCommandShell, ROOT } from '../support/command';
import {
  address,
  call,
  createTaskQueue,
  getToolResults,
  setUp,
  tool,
  waitForApprovals,
} from '../support/harness';
import { PNG } from './files';

const shell = createCommandShell();

test('a replay gives the model the recorded conversation, runs no tool, and reports what differs', async () => {
  const runs = [];
  const createScript = (amount) => [
    {
      calls: [call('photo'), call('helper', { message: 'Check.' }), call('stock')],
      usage: { inputTokens: 9 },
    },
    'Found it.',
    { calls: [call('refund', { amount })] },
    'Refunded.',
  ];
  const model = scriptedModel([...createScript(5), 'Dropped.', { calls: [call('refund', { amount: 1 })] }]);
  const tools = [
    tool('photo', () => (runs.push('photo'), withFiles({ width: 1 }, [{ data: PNG }]))),
    tool('stock', () => Promise.reject(new ToolError('out_of_stock', 'None left.'))),
    tool('refund', () => runs.push('refund'), {
      effect: 'write',
      approval: true,
      input: z.object({ amount: z.number() }),
    }),
    defineSubagent({ agent: 'helper', description: 'Use to check.' }),
  ];
  const agent = defineAgent({ name: 'agent', instructions: ({ tenant }) => `Help ${tenant}.`, model, tools });
  const { client, work, taskQueue } = await createTaskQueue();
  await work([agent, defineAgent({ name: 'helper', model: scriptedModel(['Checked.']) })]);
  const history = [
    { role: 'user', content: 'Earlier' },
    { role: 'assistant', content: 'Imported' },
  ];
  const chat = client.conversation('agent', taskQueue, { history, context: { tenant: 'acme' } });
  await (await chat.send('Find it.', { files: [{ data: PNG }] })).result();
  await chat.appendMessage({ author: 'staff', by: 'ops', text: 'Allowed.' });
  const turn = await chat.send('Refund it.', { requestId: 'refund' });
  const [approval] = await waitForApprovals(chat);
  await chat.send('Quickly.', { whenBusy: 'steer' });
  await chat.decide(approval.id, { approved: true, by: 'ops' });
  await turn.result();
  await (await chat.send('Drop this.', { requestId: 'dropped' })).result();
  await chat.rewind({ beforeTurn: 'dropped' });
  await chat.send('Stop this.');
  await waitForApprovals(chat);
  await chat.stop();
  const exported = await chat.export({ includeFiles: true });
  runs.length = 0;

  const listTools = jest.fn();
  const hooks = { beforeModelCall: jest.fn(), beforeToolCall: jest.fn(), afterToolCall: jest.fn() };
  const withSource = { ...agent, hooks, tools: [{ name: 'source', listTools }, ...tools.slice(1)] };
  const changedModel = scriptedModel([...createScript(50), { calls: [call('refund', { amount: 1 })] }]);
  const assert = ({ usage }) => {
    if (usage.replayed.inputTokens > 8) throw new Error('Too many tokens.');
  };
  const changed = await replayConversation(withSource, exported, { address, model: changedModel, assert });
  expect(changed).toMatchObject({ passed: false, usage: { recorded: { inputTokens: 9 } } });
  expect(changed.differences).toEqual([
    { type: 'arguments', turnId: 'refund', message: 'refund arguments.amount: recorded 5, replayed 50' },
    { type: 'assertion', message: 'Too many tokens.' },
  ]);
  const toComparable = ({ instructions, tools, messages }) =>
    JSON.parse(
      JSON.stringify({ instructions, tools, messages }, (key, value) =>
        key === 'parts' ? undefined : value,
      ),
    );
  expect(changedModel.requests.slice(0, 3).map(toComparable)).toEqual(
    model.requests.slice(0, 3).map(toComparable),
  );
  expect(changedModel.requests[3].messages.slice(-2)).toMatchObject([
    { result: { error: { error_type: 'not_recorded' } } },
    { text: 'Quickly.' },
  ]);

  const recorded = await replayConversation(agent, exported, {
    address,
    model: 'recorded',
    compareText: true,
  });
  expect(recorded).toMatchObject({ passed: true, differences: [], turns: { length: 3 } });
  expect(runs).toEqual([]);
  expect(Object.values(hooks).map(({ mock }) => mock.calls.length > 0)).toEqual([true, false, false]);
  expect(listTools).not.toHaveBeenCalled();
  await expect(replayConversation(agent, await chat.export(), { address })).rejects.toThrow(/includeFiles/);
  const strictAgent = { ...agent, context: z.object({ region: z.string() }) };
  await expect(
    replayConversation(strictAgent, exported, { address, model: 'recorded' }),
  ).rejects.toMatchObject({ code: 'invalid_context' });
});

test('a replay reproduces an amendment, a background result, a handoff and a retry', async () => {
  const run = jest.fn((input) => input);
  const input = z.object({ amount: z.number() });
  const steps = [
    { calls: [call('refund', { amount: 50 })] },
    { calls: [call('wire', { amount: 7 })] },
    'Waiting.',
    'Wired.',
    { calls: [call('transfer_to_billing')] },
    { calls: [call('invoice')] },
    'Invoiced.',
  ];
  const model = scriptedModel(steps);
  const beforeModelCall = jest.fn();
  const billing = defineAgent({ name: 'billing', model, tools: [tool('invoice', run)] });
  const agent = defineAgent({
    name: 'agent',
    model,
    handoffs: [billing],
    hooks: { beforeModelCall },
    tools: [
      tool('refund', run, { effect: 'write', approval: true, input }),
      tool('wire', run, { effect: 'write', approval: { background: true }, input }),
    ],
  });
  const { client, work, taskQueue } = await createTaskQueue();
  await work([agent, billing]);
  const chat = client.conversation('agent', taskQueue);
  const turn = await chat.send('Refund it.');
  const [refund] = await waitForApprovals(chat);
  await chat.decide(refund.id, { approved: true, by: 'ops', arguments: { amount: 5 }, reason: 'Capped.' });
  await turn.result();
  const [wire] = await waitForApprovals(chat);
  await chat.decide(wire.id, { approved: true, by: 'ops' });
  await chat.turn(`approval-${wire.id}`).result();
  beforeModelCall.mockImplementation(() => {
    if (model.requests.length === 6) throw new Error('Unavailable');
  });
  expect(await (await chat.send('Invoice it.')).result()).toMatchObject({ status: 'failed' });
  beforeModelCall.mockReset();
  await (await chat.retry()).result();
  const exported = await chat.export();
  run.mockClear();

  const replayModel = scriptedModel(steps);
  const options = { address, agents: [billing], model: replayModel, compareText: true };
  const report = await replayConversation(agent, exported, options);
  expect(report).toMatchObject({ differences: [], turns: { length: 3 } });
  const [recordedResults, replayedResults] = [model, replayModel].map(({ requests }) =>
    getToolResults(requests.at(-1).messages),
  );
  expect(replayedResults).toEqual(recordedResults);
  expect(replayedResults[0].amendment).toMatchObject({ arguments: '{"amount":5}', reason: 'Capped.' });
  expect(run).not.toHaveBeenCalled();
});

test('a turn that a tool hook refused ends where its recording does', async () => {
  const steps = [{ calls: [call('pay')] }, 'Not recorded.'];
  const beforeToolCall = () => Promise.reject(new GuardrailError('policy', 'No payments.'));
  const { agent, chat } = await setUp([], {
    model: scriptedModel(steps),
    tools: [tool('pay', () => 'Paid')],
    hooks: { beforeToolCall },
  });
  expect(await (await chat.send('Pay.')).result()).toMatchObject({ status: 'refused' });
  const report = await replayConversation(agent, await chat.export(), {
    address,
    model: scriptedModel(steps),
  });
  expect(report.differences).toEqual([]);
});

describe('the comparison of a turn', () => {
  const toCalls = (...replies) =>
    replies.flatMap((texts, step) =>
      texts.map((text) => ({ name: text[0], arguments: text.slice(1), step })),
    );
  test.each([
    ['key order', { calls: toCalls(['a{"x":1,"y":2}']) }, { calls: toCalls(['a{"y": 2, "x": 1}']) }, []],
    ['order in a reply', { calls: toCalls(['a', 'b']) }, { calls: toCalls(['b', 'a']) }, []],
    ['order of replies', { calls: toCalls(['a'], ['b']) }, { calls: toCalls(['b'], ['a']) }, ['call_order']],
    [
      'long numbers',
      { calls: toCalls(['a{"id":9007199254740993}']) },
      { calls: toCalls(['a{"id":9007199254740992}']) },
      ['arguments'],
    ],
    ['a repeated call', { calls: toCalls(['a']) }, { calls: toCalls(['a'], ['a']) }, ['unrecorded_call']],
    [
      'another tool',
      { calls: toCalls(['a']) },
      { calls: toCalls(['b']) },
      ['missing_call', 'unrecorded_call'],
    ],
    ['wording', { text: 'Yes' }, { text: 'Sure' }, []],
    ['results', { status: 'completed', output: [1] }, { status: 'failed' }, ['status', 'output']],
  ])('handles %s', (_title, recorded, replayed, expected) => {
    const turn = { id: 'turn', recorded: { calls: [], ...recorded }, replayed: { calls: [], ...replayed } };
    expect(compareTurn(turn, { isTruncated: false }).map(({ type }) => type)).toEqual(expected);
  });
});

test.each([
  [{ transcript: [] }, /expected an object with a numeric "version"/],
  [{ version: 2 }, /"version" is 2/],
  [
    { version: 1, id: 'a', agent: 'a', context: {}, prompts: [], messages: [{ role: 'user' }] },
    /messages\[0\]\.text/,
  ],
  [
    { version: 1, id: 'a', agent: 'a', context: {}, prompts: [], messages: [], turns: [] },
    /nothing to replay/,
  ],
])('%j is rejected', async (exported, message) => {
  await expect(replayConversation({ name: 'agent' }, exported)).rejects.toThrow(message);
});

test('perdure eval prints the differences of a file with a byte order mark, and exits with 1', async () => {
  const usage = { inputTokens: 1_200, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0, cost: 0.5 };
  const exported = {
    ...{ version: 1, id: 'ticket', agent: 'agent', context: {}, prompts: [] },
    messages: [{ role: 'user', text: 'Grüß dich', turnId: 'a' }],
    turns: [
      {
        id: 'a',
        calls: [{ id: 'c', name: 'look', arguments: '{}', step: 1 }],
        result: { status: 'completed', text: '', usage },
      },
    ],
  };
  writeFileSync(
    path.join(shell.directory, 'ticket.json'),
    `\ufeff${JSON.stringify(exported, null, 2).replaceAll('\n', '\r\n')}`,
  );
  writeFileSync(
    path.join(shell.directory, 'agents.js'),
    `const { scriptedModel } = require(${JSON.stringify(path.join(ROOT, 'dist/testing'))});
    module.exports = [{ name: 'agent', model: scriptedModel(['Hello']) }];
    module.exports.assertReplay = ({ turns }) => { throw new Error('Got ' + turns[0].replayed.text); };`,
  );
  expect(await shell.perdure(['eval', 'agents.js', '.']).ended).toEqual({
    code: 1,
    stderr: '[1/1] FAILED ticket.json\n',
    stdout: [
      'ticket.json',
      '  Turn 1: "Grüß dich"',
      '    The replay did not call look {}',
      '  Assertion',
      '    Got Hello\n',
      '0 passed, 1 failed.',
      'Recorded: 1,200 tokens, $0.5000. Replayed: 0 tokens, $0.0000.\n',
    ].join('\n'),
  });
});
