import { z } from 'zod';
import {
  call,
  callThenReport,
  expectRunsReplay,
  getErrorTypes,
  setUp,
  tool,
  waitForApprovals,
} from '../support/harness';

function createRefundTool(approval = true) {
  const amounts = [];
  const input = z.object({ amount: z.number().max(500) });
  return {
    amounts,
    refund: tool('refund', ({ amount }) => (amounts.push(amount), { amount }), {
      effect: 'write',
      input,
      approval,
    }),
  };
}

test('an amended call runs with validated arguments, and the record and the model have both versions', async () => {
  const { refund, amounts } = createRefundTool();
  const script = (seen) =>
    seen.step < 2
      ? { calls: [call('refund', { amount: seen.step === 0 ? 400 : 250 })] }
      : { text: JSON.stringify(seen.results) };
  const { client, chat, id, provider } = await setUp(script, { tools: [refund] });
  const turn = await chat.send('Refund');
  const [approval] = await waitForApprovals(chat);
  const decide = (verdict) => chat.decide(approval.id, { approved: true, by: 'ops-1', ...verdict });
  await expect(decide({ arguments: { amount: 900 } })).rejects.toThrow(/amount/);
  await expect(decide({ arguments: { amount: 1, amuont: 2 } })).rejects.toThrow(/amuont/);
  await expect(decide({ arguments: { amount: 1 }, approved: false })).rejects.toThrow(/denial/);
  expect(await chat.approvals()).toEqual([approval]);

  await decide({ arguments: { amount: 250 }, reason: 'The policy allows 250.' });
  const results = JSON.parse((await turn.result()).text);
  expect(results[0]).toMatchObject({
    data: { amount: 250 },
    amendment: { arguments: '{"amount":250}', reason: 'The policy allows 250.' },
  });
  expect([getErrorTypes(results), amounts]).toEqual([['ok', 'duplicate_call'], [250]]);
  expect(provider.requests[1].raw).toContain('"amount":400');
  expect(await chat.approvalRecord()).toMatchObject([
    { arguments: '{"amount":400}', decision: { arguments: '{"amount":250}', by: 'ops-1' } },
  ]);
  await expectRunsReplay(client, id);
});

test('an amendment cannot repeat a call that has succeeded in the turn', async () => {
  const { refund, amounts } = createRefundTool({ when: ({ amount }) => amount > 100 });
  const script = (seen) =>
    seen.step < 2
      ? { calls: [call('refund', { amount: seen.step === 0 ? 50 : 400 })] }
      : { text: JSON.stringify(seen.results) };
  const { chat } = await setUp(script, { tools: [refund] });
  const turn = await chat.send('Refund');
  const [approval] = await waitForApprovals(chat);
  await chat.decide(approval.id, { approved: true, by: 'ops-1', arguments: { amount: 50 } });
  expect(getErrorTypes(JSON.parse((await turn.result()).text))).toEqual(['ok', 'duplicate_call']);
  expect(amounts).toEqual([50]);
});

test("approver: 'user' lets the conversation's user decide a call that otherwise takes a role", async () => {
  const { refund, amounts } = createRefundTool({ approver: 'user', roles: ['manager'] });
  const { client, id } = await setUp(callThenReport(call('refund', { amount: 5 })), { tools: [refund] });
  const chat = client.conversation('agent', id, { context: { user: 'u-1' } });
  const turn = await chat.send('Refund');
  const [approval] = await waitForApprovals(chat);
  expect(approval.approver).toBe('user');
  await expect(chat.decide(approval.id, { approved: true, by: 'u-2' })).rejects.toMatchObject({
    code: 'not_allowed',
  });
  const amendment = { approved: true, by: 'u-1', arguments: { amount: 500 } };
  await expect(chat.decide(approval.id, amendment)).rejects.toMatchObject({ code: 'not_allowed' });
  await chat.decide(approval.id, { approved: true, by: 'u-1' });
  await turn.result();
  expect(amounts).toEqual([5]);
});
