import { status as GrpcStatus, Metadata } from '@grpc/grpc-js';
import { setUp } from '../support/harness';

test.each([
  [GrpcStatus.UNAVAILABLE, 'workflow update was aborted'],
  [GrpcStatus.RESOURCE_EXHAUSTED, 'limit on number of concurrent in-flight updates has been reached (10)'],
])('a command is resent with the same update id after status %i (%s)', async (code, details) => {
  const { chat, client } = await setUp([{ text: 'Hello' }]);
  await (await chat.send('Hi')).result();
  using spy = jest.spyOn(client.temporal.workflowService, 'updateWorkflowExecution');
  spy.mockRejectedValueOnce(Object.assign(new Error(details), { code, details, metadata: new Metadata() }));
  await chat.appendMessage({ author: 'staff', by: 'ops', text: 'Noted' });
  const updateIds = spy.mock.calls.map(([{ request }]) => request.meta.updateId);
  expect(updateIds).toEqual([updateIds[0], updateIds[0]]);
  expect((await chat.transcript()).slice(2)).toMatchObject([{ text: 'Noted' }]);
});
