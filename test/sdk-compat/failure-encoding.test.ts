import { temporal } from '@temporalio/proto';
import { NativeConnection, Worker } from '@temporalio/worker';
import { defineAgent } from 'perdure';
import { encryptingDataConverter } from 'perdure/client';
import { scriptedModel } from 'perdure/testing';
import { loadWorkflowBundle } from '../../src/runtime/workflow-bundle';
import { generateKey } from '../encryption/support';
import { createCommandShell } from '../support/command';
import { address, afterTest, call, createTaskQueue, fetchRuns, tool } from '../support/harness';

const MARKER = 'marzipan';
const shell = createCommandShell();
const encryptionKeys = generateKey('only');
const agents = [
  defineAgent({
    name: 'agent',
    model: scriptedModel([{ calls: [call('crash')] }, 'Done']),
    tools: [
      tool('crash', (_, { attempt }) => Promise.reject(new Error(`${MARKER} ${attempt}`)), {
        retry: { maximumAttempts: 1 },
      }),
    ],
  }),
];

/** Fails a workflow in the sandbox, with invalid input. Returns the stored failure. */
async function fetchWorkflowFailure({ client, taskQueue }) {
  const options = { taskQueue, workflowId: taskQueue, args: [{ agent: 1 }] };
  await expect(client.temporal.workflow.execute('agentConversation', options)).rejects.toThrow();
  const [{ events }] = await fetchRuns(client, taskQueue);
  return events.at(-1).workflowExecutionFailedEventAttributes.failure;
}

function expectEncrypted(failure) {
  expect(failure).toMatchObject({ message: 'Encoded failure', stackTrace: '' });
  expect(String(failure.encodedAttributes.metadata.encoding)).toBe('binary/perdure-encrypted');
}

async function expectActivityFailureEncrypted(client, id) {
  expect((await client.run('agent', 'Go', { id })).text).toBe('Done');
  const [{ history, events }] = await fetchRuns(client, id);
  expectEncrypted(
    events.findLast((event) => event.activityTaskFailedEventAttributes).activityTaskFailedEventAttributes
      .failure,
  );
  expect(Buffer.from(temporal.api.history.v1.History.encode(history).finish()).includes(MARKER)).toBe(false);
}

async function connectNative(options) {
  const connection = await NativeConnection.connect({ address, ...options });
  afterTest(() => connection.close());
  return connection;
}

test("without a codec, a workflow's failure message is stored in plaintext", async () => {
  const queue = await createTaskQueue();
  await queue.work(agents);
  const failure = await fetchWorkflowFailure(queue);
  expect(failure.message).toContain('agent');
  expect(failure.encodedAttributes).toBeFalsy();
});

test("with keys, a workflow's failure is encrypted, with a bundle passed as an option too", async () => {
  for (const temporal of [{}, { workflowBundle: { code: await loadWorkflowBundle() } }]) {
    const queue = await createTaskQueue({ encryptionKeys });
    await queue.work(agents, { encryptionKeys, temporal });
    expectEncrypted(await fetchWorkflowFailure(queue));
  }
});

test('the bundle encodes failures if the worker does not define the global', async () => {
  const queue = await createTaskQueue({ encryptionKeys });
  const worker = await Worker.create({
    connection: await connectNative(),
    taskQueue: queue.taskQueue,
    workflowBundle: { code: await loadWorkflowBundle() },
    dataConverter: { payloadCodecs: encryptingDataConverter(encryptionKeys).payloadCodecs },
  });
  expectEncrypted(await worker.runUntil(fetchWorkflowFailure(queue)));
});

test("an activity's failure is encrypted, even if worker and connection plugins replace the data converter", async () => {
  const configureWorker = jest.fn((options) => ({ ...options, dataConverter: {} }));
  const plugins = [{ name: 'default converter', configureWorker }];
  const { client, work, taskQueue: id } = await createTaskQueue({ encryptionKeys });
  await work(agents, { encryptionKeys, connection: await connectNative({ plugins }), temporal: { plugins } });
  expect(configureWorker).toHaveBeenCalledTimes(2);

  await expectActivityFailureEncrypted(client, id);
});

test("an activity's failure is encrypted if the converters have no file, as in a one-file build", async () => {
  const { client, taskQueue } = await createTaskQueue({ encryptionKeys });
  const env = { PERDURE_TASK_QUEUE: taskQueue, PERDURE_ENCRYPTION_KEYS: encryptionKeys };
  await shell.start('test/sdk-compat/one-file-worker.js', [], env).waitFor(/Worker ready/);
  await expectActivityFailureEncrypted(client, taskQueue);
});
