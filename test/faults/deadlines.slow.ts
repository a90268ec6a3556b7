import { renameSync } from 'node:fs';
import { defineAgent, defineSubagent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { RELAY_SIGNAL } from '../../src/workflows/relay';
import { createBlobDirectory, setUpWithOptions } from '../storage/support';
import {
  call,
  createTaskQueue,
  expectRunsReplay,
  fetchHistoryText,
  fetchRuns,
  tool,
  waitForApprovals,
  waitUntil,
} from '../support/harness';

test("a decision that is on its way to a subagent survives an outage that outlasts the approval's deadline", async () => {
  const { client, work, taskQueue: id } = await createTaskQueue();
  const refund = jest.fn(() => 'Refunded');
  const createAgent = (name, firstCall, tools) =>
    defineAgent({ name, model: scriptedModel([{ calls: [firstCall] }, 'Done']), tools });
  const createParent = (name, child) =>
    createAgent(name, call(child, { message: 'Go' }), [
      defineSubagent({ agent: child, description: 'Helps.' }),
    ]);
  const agents = [
    createParent('root', 'middle'),
    createParent('middle', 'leaf'),
    createAgent('leaf', call('refund'), [
      tool('refund', refund, { effect: 'write', approval: { timeout: '15s' } }),
    ]),
  ];
  const fetchEvents = async (workflowId) => (await fetchRuns(client, workflowId))[0].events;
  const findChildId = async (workflowId) =>
    (await fetchEvents(workflowId)).find((event) => event.childWorkflowExecutionStartedEventAttributes)
      .childWorkflowExecutionStartedEventAttributes.workflowExecution.workflowId;

  const worker = await work(agents);
  const chat = client.conversation('root', id);
  const turn = await chat.send('Go');
  const [approval] = await waitForApprovals(chat);
  await worker.stop();
  const middleId = await findChildId(id);
  const leafId = await findChildId(middleId);
  // The signal that the root sends when it has accepted a decision.
  const decision = { outcome: 'approved', by: 'ops-1', at: new Date().toISOString() };
  await client.temporal.workflow
    .getHandle(middleId)
    .signal(RELAY_SIGNAL, { type: 'decided', id: approval.id, decision }, id);
  await waitUntil(async () => (await fetchEvents(leafId)).some((event) => event.timerFiredEventAttributes));
  await work(agents);

  expect((await turn.result()).status).toBe('completed');
  expect(refund).toHaveBeenCalledTimes(1);
  await expectRunsReplay(client, leafId);
}, 120_000);

test.each([false, true])('read_result waits for a blob store that is down (quick: %s)', async (quick) => {
  const { blobUrl, directory } = createBlobDirectory();
  const { client, chat, id } = await setUpWithOptions(
    ({ step, lastResults: [result] }) => {
      if (step === 0) return { calls: [call('list')] };
      if (step === 2) return { text: result.data.content };
      renameSync(directory, `${directory}-unmounted`);
      return { calls: [call('read_result', { result_id: result.data.result_id, offset: 30_000 })] };
    },
    { blobUrl },
    { tools: [tool('list', () => `${'x'.repeat(30_000)}needle`)], resultPaging: true, quick },
  );
  const turn = await chat.send('Go');
  await waitUntil(async () => (await fetchHistoryText(client, id)).includes('Waiting for the blob store'));
  renameSync(`${directory}-unmounted`, directory);
  expect((await turn.result()).text).toBe('needle');
  await expectRunsReplay(client, id);
});
