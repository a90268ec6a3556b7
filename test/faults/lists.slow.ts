import { write } from '../effects/support';
import { refundScript, refundTool, setUpGateway } from '../gateway/support';
import { call, callThenReport, setUp, waitUntil } from '../support/harness';

test('a conversation whose status query fails is marked by id, and its approval is still listed', async () => {
  const note = 'x'.repeat(600);
  const { client, id } = await setUp(callThenReport(call('pay', { note })), {
    tools: [write('pay', () => 'paid', { approval: true })],
  });
  for (const suffix of ['broken', 'intact']) await client.start('agent', 'Pay', { id: `${id}-${suffix}` });
  await waitUntil(async () => (await client.listInboxPage()).items.length === 2);
  const { workflowService } = client.temporal;
  const queryWorkflow = workflowService.queryWorkflow.bind(workflowService);
  jest
    .spyOn(workflowService, 'queryWorkflow')
    .mockImplementation((request) =>
      queryWorkflow(
        request.execution.workflowId.endsWith('broken')
          ? { ...request, query: { queryType: 'missing' } }
          : request,
      ),
    );
  for (const items of [await client.inbox(), (await client.listInboxPage({ fullArguments: true })).items]) {
    expect(items).toMatchObject([
      { conversationId: `${id}-intact`, arguments: JSON.stringify({ note }) },
      { conversationId: `${id}-broken`, type: 'approval', truncated: true, error: { code: 'unreadable' } },
    ]);
  }
});

test('the gateway pages conversations and the inbox', async () => {
  const { customer, operator, foreignOperator } = await setUpGateway(refundScript, { tools: [refundTool()] });
  for (const id of ['a', 'b', 'c'])
    await customer.request('POST', `/v1/conversations/${id}/messages?wait=0`, {
      agent: 'agent',
      message: 'Refund',
    });
  await waitUntil(async () => (await operator.get('/v1/inbox')).json.items.length === 3);
  for (const [path, listKey, idKey] of [
    ['/v1/inbox', 'items', 'conversationId'],
    ['/v1/conversations', 'conversations', 'id'],
  ]) {
    const { json: first } = await operator.get(`${path}?limit=2`);
    const { json: second } = await operator.get(`${path}?limit=2&cursor=${first.nextCursor}`);
    expect([first, second].map((page) => page[listKey].map((item) => item[idKey]))).toEqual([
      ['c', 'b'],
      ['a'],
    ]);
    expect(second.nextCursor).toBeUndefined();
    expect((await foreignOperator.get(`${path}?cursor=${first.nextCursor}`)).json[listKey]).toEqual([]);
    expect((await operator.get(`${path}?cursor=bad`)).status).toBe(400);
  }
});
