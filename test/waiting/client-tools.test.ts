import { defineQuestionTool } from 'perdure';
import {
  call,
  callThenReport,
  expectRunsReplay,
  getErrorTypes,
  setUp,
  waitForApprovals,
} from '../support/harness';
import { createAddressTool, getResults, waitForPendingCalls } from './support';

const pickThenReport = callThenReport(call('pick_address'));
const askThenReport = callThenReport(
  call('ask_user', { question: 'Which colour?', choices: ['red', 'blue'] }),
);

test('a client tool shows its parsed input, and takes the first valid output', async () => {
  const { client, chat, id } = await setUp(pickThenReport, { tools: [createAddressTool()] });
  const turn = await chat.send('Ship it');
  const [pending] = await waitForPendingCalls(chat);
  expect(pending).toMatchObject({ tool: 'pick_address', reason: 'client', arguments: '{"country":"NL"}' });
  await expect(chat.completeCall(pending.id, { data: {} })).rejects.toThrow(/street/);
  await expect(chat.completeCall('other', { data: {} })).rejects.toMatchObject({ code: 'call_not_pending' });

  const streets = ['First Street', 'Second Street'];
  const receipts = await Promise.all(
    streets.map((street) => chat.completeCall(pending.id, { data: { street } })),
  );
  expect(receipts.filter(({ duplicate }) => duplicate)).toHaveLength(1);
  const street = streets[receipts.findIndex(({ duplicate }) => !duplicate)];
  expect(await getResults(turn)).toEqual([{ success: true, data: { street } }]);
  await expectRunsReplay(client, id);
});

test('a client tool is pending only after its approval, and a signal completes it', async () => {
  const { client, chat, id } = await setUp(pickThenReport, {
    tools: [createAddressTool({ approval: true })],
  });
  const turn = await chat.send('Ship it');
  const [approval] = await waitForApprovals(chat);
  expect(await chat.listPendingCalls()).toEqual([]);
  await chat.decide(approval.id, { approved: true, by: 'ops-1', arguments: { country: 'BE' } });
  const [pending] = await waitForPendingCalls(chat);
  expect(pending.arguments).toBe('{"country":"BE"}');
  await client.temporal.workflow
    .getHandle(id)
    .signal('complete', { id: pending.id, data: { street: 'Quay' } });
  expect(await getResults(turn)).toMatchObject([{ data: { street: 'Quay' } }]);
  await expectRunsReplay(client, id);
});

test("the user's message answers a question, and nobody else's does", async () => {
  const { client, chat, id } = await setUp(
    (seen) => (seen.userTexts.length > 1 ? { text: 'Noted.' } : askThenReport(seen)),
    { tools: [defineQuestionTool()] },
  );
  const turn = await chat.send('Paint it');
  await waitForPendingCalls(chat);
  const notice = await chat.send('Parcel picked up', { author: 'system' });
  expect(await chat.listPendingCalls()).toMatchObject([{ reason: 'question' }]);
  const answer = await chat.send('Blue', { requestId: 'answer' });
  await chat.send('Blue', { requestId: 'answer' });
  expect(await getResults(turn)).toEqual([{ success: true, data: 'Blue' }]);
  expect(await answer.result()).toEqual(await turn.result());
  expect((await notice.result()).text).toBe('Noted.');
  await expectRunsReplay(client, id);
});

test('a question of a one-turn run can be answered, and one that nobody answers times out', async () => {
  const { client, id } = await setUp(askThenReport, { tools: [defineQuestionTool()] });
  const turn = await client.start('agent', 'Paint it', { id });
  await waitForPendingCalls(client.open(id));
  await client.open(id).send('Red');
  expect(await getResults(turn)).toEqual([{ success: true, data: 'Red' }]);

  const unanswered = await setUp(askThenReport, { tools: [defineQuestionTool({ timeout: 100 })] });
  expect(getErrorTypes(await getResults(await unanswered.chat.send('Paint it')))).toEqual(['timeout']);
});
