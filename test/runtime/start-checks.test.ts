import { status } from '@grpc/grpc-js';
import { NativeConnection } from '@temporalio/worker';
import { randomBytes } from 'node:crypto';
import { defineAgent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { address, afterTest, createTaskQueue, logs, waitUntil } from '../support/harness';

const createAgents = (...names) =>
  names.map((name) => defineAgent({ name, model: scriptedModel(() => 'Hi') }));

/** A real connection whose first `failureCount` list requests fail with `code`. */
async function connectWithListFailures(code, failureCount) {
  const connection = await NativeConnection.connect({ address });
  afterTest(() => connection.close());
  const service = connection.workflowService;
  const list = service.listWorkflowExecutions.bind(service);
  const error = Object.assign(new Error('Visibility is down'), { code, details: '', metadata: {} });
  service.listWorkflowExecutions = (request) => (failureCount-- > 0 ? Promise.reject(error) : list(request));
  return connection;
}

test('a transient error in the search attribute probe leaves the attributes on', async () => {
  const { client, work, taskQueue } = await createTaskQueue();
  await work(createAgents('agent'), { connection: await connectWithListFailures(status.UNAVAILABLE, 2) });
  const handle = await client.temporal.workflow.start('agentConversation', {
    taskQueue,
    workflowId: taskQueue,
    args: [{ agent: 'agent', message: 'Hi' }],
  });
  await handle.result();
  expect((await handle.describe()).searchAttributes.PerdureAgent).toEqual(['agent']);
});

test.each([
  [status.INTERNAL, /could not list the workflows.*Visibility is down/],
  [status.PERMISSION_DENIED, /may list workflows/],
])('a probe that keeps failing with gRPC code %d fails the start', async (code, expected) => {
  const { work } = await createTaskQueue();
  const connection = await connectWithListFailures(code, Infinity);
  await expect(work(createAgents('agent'), { connection })).rejects.toThrow(expected);
});

test('a worker with keys logs each start that it gets in clear', async () => {
  const encryptionKeys = `key1:${randomBytes(32).toString('base64')}`;
  const { client, work, taskQueue } = await createTaskQueue({ encryptionKeys });
  const { client: keylessClient } = await createTaskQueue({ taskQueue });
  // With no cache, each workflow task replays the start.
  await work(createAgents('agent'), { encryptionKeys, temporal: { maxCachedWorkflows: 0 } });
  await client.run('agent', 'Hi');
  const workflowId = `${taskQueue}-clear`;
  const args = [{ agent: 'agent', message: 'Hi' }];
  await keylessClient.temporal.workflow.start('agentConversation', { taskQueue, workflowId, args });
  await client.temporal.workflow.getHandle(workflowId).result();
  const getWarnings = () => logs.filter(({ message }) => /started in clear/.test(message));
  await waitUntil(() => getWarnings().length > 0, 5_000);
  expect(getWarnings().map(({ meta }) => meta.workflowId)).toEqual([workflowId]);
});

test("another application's worker names the task queue conflict, and a rolling deploy does not", async () => {
  const { client, work, taskQueue } = await createTaskQueue();
  const conflict = new RegExp(`(?=.*[Tt]ask queue conflict)(?=.*"${taskQueue}").*PERDURE_TASK_QUEUE`);
  const getWarnings = () => logs.filter(({ message }) => conflict.test(message));
  await work(createAgents('orders', 'refunds'));
  await waitUntil(async () => (await client.run('orders', 'Hi')).status === 'completed');
  await work(createAgents('orders', 'refunds', 'returns'));
  await work(createAgents('orders'));
  await work(createAgents('billing'));
  await waitUntil(() => getWarnings().length > 0, 5_000);
  const error = await client.run('absent', 'Hi').then(
    (result) => result.error,
    (thrown) => thrown,
  );
  expect([error.code, error.message]).toEqual(['unknown_agent', expect.stringMatching(conflict)]);
  expect(getWarnings()).toHaveLength(1);
});
