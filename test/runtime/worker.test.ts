import { defineAgent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { startWorker } from 'perdure/worker';
import { address, call, createDeferred, createTaskQueue, tool, waitUntil } from '../support/harness';

test('`await using` waits for a running write, and then closes the telemetry endpoints', async () => {
  const toolStarted = createDeferred();
  let worker;
  let isPaid = false;
  const pay = async () => {
    toolStarted.resolve();
    await waitUntil(async () => !(await worker.telemetry.ready()));
    return (isPaid = true);
  };
  const model = scriptedModel([{ calls: [call('pay')] }, 'Paid']);
  const agents = [defineAgent({ name: 'agent', model, tools: [tool('pay', pay, { effect: 'write' })] })];
  const { client, taskQueue } = await createTaskQueue();
  {
    await using scopedWorker = await startWorker({ address, taskQueue, agents, telemetry: { port: 0 } });
    worker = scopedWorker;
    await client.start('agent', 'Pay');
    await toolStarted.promise;
    expect(isPaid).toBe(false);
  }
  expect(isPaid).toBe(true);
  await expect(fetch(worker.telemetry.url)).rejects.toThrow();
});
