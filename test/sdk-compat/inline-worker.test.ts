import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { defineAgent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { generateKey } from '../encryption/support';
import { ROOT } from '../support/command';
import { address, createTaskQueue, fetchRuns } from '../support/harness';

const agents = [defineAgent({ name: 'agent', model: scriptedModel(['Hello']) })];

/** A bundle without Perdure's converters. */
let workflowBundle;
beforeAll(async () => {
  workflowBundle = await bundleWorkflowCode({
    workflowsPath: require.resolve('./workflows.js'),
    logger: new DefaultLogger('ERROR'),
  });
}, 120_000);

async function execute(workflowType, temporal = {}) {
  const { client, work, taskQueue } = await createTaskQueue();
  await work(agents, { temporal: { workflowBundle, ...temporal } });
  const result = await client.temporal.workflow.execute(workflowType, { taskQueue, workflowId: taskQueue });
  return { result, client, workflowId: taskQueue, events: (await fetchRuns(client, taskQueue))[0].events };
}

test.each([true, false])('patched() returns %s if patchActivationCallback does', async (isActive) => {
  const patchActivationCallback = jest.fn(() => isActive);
  const { result, events, workflowId } = await execute('isPatched', { patchActivationCallback });
  expect(result).toBe(isActive);
  expect(events.some((event) => event.markerRecordedEventAttributes)).toBe(isActive);
  expect(patchActivationCallback.mock.calls).toMatchObject([
    [{ patchId: 'example', workflowInfo: { workflowId } }],
  ]);
});

test('workflows run on the main thread, without a stack trace for each promise', async () => {
  const { client, workflowId } = await execute('isPatched');
  await expect(client.temporal.workflow.getHandle(workflowId).query('__stack_trace')).rejects.toThrow(
    /not enabled/,
  );
});

test('a worker with a codec rejects a bundle that would store failure messages in plaintext', async () => {
  const { work } = await createTaskQueue();
  await expect(
    work(agents, { encryptionKeys: generateKey('only'), temporal: { workflowBundle } }),
  ).rejects.toMatchObject({
    code: 'invalid_settings',
    message: expect.stringContaining('bundleWorkflows()'),
  });
});

test("an application's unhandled rejection reaches its own listener, and does not end the process", async () => {
  const script = `
    const agents = [require('perdure').defineAgent({ name: 'agent', model: require('perdure/testing').scriptedModel([]) })];
    process.on('unhandledRejection', (error) => console.log(error.message));
    require('perdure/worker').startWorker({ address: '${address}', taskQueue: crypto.randomUUID(), agents }).then(async (worker) => {
      Promise.reject(new Error('Application error'));
      await worker.stop();
      console.log('Stopped');
    });`;
  const { stdout } = await promisify(execFile)(process.execPath, ['-e', script], { cwd: ROOT });
  expect(stdout).toBe('Application error\nStopped\n');
});

test('a worker stops without an error if the sandbox throws when it is destroyed', async () => {
  const { work } = await createTaskQueue();
  const code = workflowBundle.code.replace(
    '//# sourceMappingURL=data:application/json',
    (comment) =>
      `__TEMPORAL__ = { ...__TEMPORAL__, api: { destroy() { throw new Error('Not evicted'); } } };\n${comment}`,
  );
  expect(code).not.toBe(workflowBundle.code);
  const worker = await work(agents, { temporal: { workflowBundle: { code } } });
  await expect(worker.stop()).resolves.toBeUndefined();
});
