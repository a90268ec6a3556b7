import { defineAgent, defineSubagent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { createCommandShell } from '../support/command';
import {
  call,
  createTaskQueue,
  fetchRuns,
  setUp,
  tool,
  waitForApprovals,
  waitUntil,
} from '../support/harness';
import { PNG } from './files';

const shell = createCommandShell();

test('an export has the whole conversation, and lists filter it by time', async () => {
  const { client, work, taskQueue } = await createTaskQueue({ taskQueue: shell.taskQueue });
  const calls = [call('helper', { message: 'Check it.' }), call('refund', { amount: 5 })];
  const agent = defineAgent({
    name: 'agent',
    instructions: 'Help.',
    tools: [
      defineSubagent({ agent: 'helper', description: 'Use to check.' }),
      tool('refund', () => 'refunded', { effect: 'write', approval: true }),
    ],
    model: scriptedModel([{ calls, usage: { inputTokens: 7 } }, 'Refunded.', 'Dropped.']),
  });
  await work([agent, defineAgent({ name: 'helper', model: scriptedModel(['Checked.']) })], {
    rolloverEvents: 20,
  });
  const chat = client.conversation('agent', taskQueue, { context: { tenant: 'acme' } });
  const turn = await chat.send('Refund me.', { requestId: 'first', files: [{ data: PNG }] });
  const [approval] = await waitForApprovals(chat);
  const afterStart = new Date();
  await chat.decide(approval.id, { approved: true, by: 'ops' });
  const result = await turn.result();
  await (await chat.send('Ping', { requestId: 'second', author: 'system' })).result();
  await chat.rewind({ beforeTurn: 'second', by: 'ops' });
  await chat.close();

  const exported = await chat.export();
  expect((await fetchRuns(client, chat.id)).length).toBeGreaterThan(1);
  expect(exported).toMatchObject({
    version: 1,
    agent: 'agent',
    state: 'closed',
    context: { tenant: 'acme' },
    usage: { inputTokens: 7 },
    prompts: [{ instructions: 'Help.', fromStep: 1 }],
    turns: [
      { id: 'first', result, calls: [{ name: 'helper' }, { name: 'refund' }] },
      { id: 'second', dropped: true },
    ],
    approvals: [{ tool: 'refund', decision: { outcome: 'approved', by: 'ops' } }],
    events: [{ type: 'rewind', by: 'ops' }],
    subagents: [{ agent: 'helper', messages: [{ text: 'Check it.' }, { step: 1 }] }],
  });
  expect(exported.messages.filter(({ dropped }) => dropped)).toMatchObject([
    { author: 'system' },
    { step: 3 },
  ]);
  expect(exported.messages.filter(({ dropped }) => !dropped)).toMatchObject(await chat.transcript());
  expect(exported.messages.every(({ at }) => at >= exported.startedAt && at <= exported.closedAt)).toBe(true);
  expect(exported.messages[0].files[0].data).toBeUndefined();

  const listIds = async (filter) => (await client.list(filter)).map(({ id }) => id);
  const { closedAt } = exported;
  await waitUntil(async () => (await listIds({ closedSince: closedAt })).length === 1);
  expect(await listIds({ startedSince: exported.startedAt, startedBefore: afterStart })).toEqual([chat.id]);
  expect(await listIds({ closedBefore: new Date(Date.now() + 1_000) })).toEqual([chat.id]);
  for (const filter of [
    { startedSince: afterStart },
    { startedBefore: exported.startedAt },
    { closedBefore: closedAt },
  ])
    expect(await listIds(filter)).toEqual([]);

  const [archive, shown] = await Promise.all([
    shell.perdure(['export', chat.id, '--include-files']).ended,
    shell.perdure(['show', chat.id, '--step', '2']).ended,
  ]);
  exported.messages[0].files[0].data = PNG.toString('base64');
  expect(JSON.parse(archive.stdout)).toEqual(exported);
  expect(shown.stdout).toMatch(/Help\..*Refund me\..*"data":"refunded"\}\n$/s);
});

test('an export with includeFiles has the whole of a truncated result', async () => {
  const text = 'é😀'.repeat(10_000);
  const { chat } = await setUp([{ calls: [call('list'), call('list')] }, { text: 'Done' }], {
    tools: [tool('list', () => text)],
    resultPaging: true,
  });
  await (await chat.send('Go')).result();
  const { messages, storedResults } = await chat.export({ includeFiles: true });
  expect(storedResults).toEqual([{ id: messages[2].result.data.result_id, text, isComplete: true }]);
  expect(await chat.export()).not.toHaveProperty('storedResults');
});
