import { defineAgent, defineSubagent } from 'perdure';
import { serveGateway, apiKeys } from 'perdure/gateway';
import { randomUUID } from 'node:crypto';
import { afterTest, call, createTaskQueue, startMockProvider, waitUntil } from '../support/harness';
import { createAddressTool } from '../waiting/support';
import { createHttpCaller, getApiKey, refundTool } from './support';
import { createChat, getOutline, getParts, reloadChat, waitForReply } from './use-chat';

test("after a handoff, a subagent's approvals and client tool have parts of their own", async () => {
  const steps = [call('refund', { order: 1 }), call('refund', { order: 2 }), call('pick_address')];
  const provider = await startMockProvider(({ toolNames, step, userTexts }) => {
    if (toolNames.includes('refund')) return step < 3 ? { calls: [steps[step]] } : { text: 'Refunded.' };
    if (!toolNames.includes('delegate')) return { calls: [call(toolNames[0], {})] };
    return step < 2 && userTexts.at(-1) === 'Refund'
      ? { calls: [call('delegate', { message: 'Go' })] }
      : { text: 'Done.' };
  });
  const model = provider.anthropic();
  const run = jest.fn(() => 'paid');
  const clerk = defineAgent({
    name: 'clerk',
    model,
    tools: [refundTool({ approver: 'user' }, run), createAddressTool()],
  });
  const delegate = defineSubagent({ agent: clerk, name: 'delegate', description: 'Use to refund.' });
  const billing = defineAgent({ name: 'billing', model, tools: [delegate] });
  const { client, work } = await createTaskQueue();
  await work([defineAgent({ name: 'agent', model, handoffs: [billing] }), billing, clerk]);
  const tenant = randomUUID();
  const authenticate = apiKeys([
    { tenant, user: 'customer', key: getApiKey('customer') },
    { tenant, user: 'operator', key: getApiKey('operator'), rights: ['operate'] },
  ]);
  const server = await serveGateway({ client, agents: ['agent'], authenticate, port: 0 });
  afterTest(() => server.stop());
  const { url } = server;
  const [customer, operator] = ['customer', 'operator'].map((name) => createHttpCaller(url, getApiKey(name)));

  let chat = createChat(url, 'customer');
  await chat.sendMessage({ text: 'Refund' });
  expect(chat.error).toBeUndefined();
  expect(getParts(chat).at(-1)).toMatchObject({ type: 'tool-refund', input: { order: 1 } });
  await chat.addToolApprovalResponse({ id: getParts(chat).at(-1).approval.id, approved: true });
  await waitUntil(() => chat.error ?? (chat.status === 'ready' && getParts(chat).length === 4));

  const onToolCall = ({ toolCall: { toolCallId } }) =>
    void chat.addToolOutput({ toolCallId, output: { street: 'Quay' } });
  chat = await reloadChat({ url, customer }, { onToolCall });
  await chat.addToolApprovalResponse({ id: getParts(chat).at(-1).approval.id, approved: false });
  await waitForReply(chat);
  const expected = [...Array(3).fill('output-available'), 'output-denied', 'output-available', 'Done.'];
  expect([getOutline(chat), run.mock.calls.length]).toEqual([expected, 1]);
  await chat.sendMessage({ text: 'Thanks' });
  expect(getOutline({ lastMessage: (await reloadChat({ url, customer })).messages[1] })).toEqual(expected);

  const path = '/v1/conversations/chat?user=customer';
  expect((await operator.get(path)).json).toMatchObject({ activeAgent: 'billing', externalCalls: [] });
  expect((await customer.get(path)).json).not.toHaveProperty('activeAgent');
});
