import { temporal } from '@temporalio/proto';
import { OVERTAKEN_QUERY } from '../../src/core/queries';
import {
  afterTest,
  call,
  callThenReport,
  createDeferred,
  delay,
  expectRunsReplay,
  fetchRuns,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';

const { UPDATE_WORKFLOW_EXECUTION_LIFECYCLE_STAGE_ADMITTED: ADMITTED } =
  temporal.api.enums.v1.UpdateWorkflowExecutionLifecycleStage;

/** Calls `startUpdate`, and resolves once the server has admitted the update. No worker is needed. */
async function admitUpdate({ client, id }, startUpdate) {
  const { workflowService } = client.temporal;
  using spy = jest.spyOn(workflowService, 'updateWorkflowExecution');
  const result = startUpdate();
  const [{ request }] = await waitUntil(() => spy.mock.calls[0]);
  const updateRef = { workflowExecution: { workflowId: id }, updateId: request.meta.updateId };
  await waitUntil(() =>
    workflowService
      .pollWorkflowExecutionUpdate({
        namespace: 'default',
        updateRef,
        waitPolicy: { lifecycleStage: ADMITTED },
      })
      .catch(() => undefined),
  );
  return { result };
}

/**
 * Queues a query, a tool result and an update in this order with no workflow poller, then starts a
 * worker. Checks that the history replays. Returns whether the worker failed the query as overtaken.
 */
async function runOvertakenQuery(queryDelayMs) {
  const [toolStarted, toolResult] = [createDeferred(), createDeferred()];
  const tools = [tool('pay', () => (toolStarted.resolve(), toolResult.promise), { effect: 'write' })];
  // Without a workflow cache there is no sticky queue, so the query goes straight to the normal queue.
  const workerOptions = { temporal: { maxCachedWorkflows: 0, enableNonLocalActivities: false } };
  const fixture = await setUp(callThenReport(call('pay')), { tools, workerOptions });
  const { agent, chat, client, id, worker, work } = fixture;
  const configureWorker = (options) => ({ ...options, workflowBundle: undefined });
  const activityWorker = await work([agent], {
    temporal: { plugins: [{ name: 'no workflows', configureWorker }] },
  });
  afterTest(toolResult.resolve);
  const turn = await chat.send('Go');
  await toolStarted.promise;
  await worker.stop();

  using querySpy = jest.spyOn(client.temporal.workflowService, 'queryWorkflow');
  const status = chat.status();
  const firstQuery = (await waitUntil(() => querySpy.mock.results[0])).value.catch((error) => error);
  await delay(queryDelayMs);
  toolResult.resolve('Paid');
  await activityWorker.stop();
  const sent = await admitUpdate(fixture, () => client.open(id).send('And then'));
  // A single poller of the normal queue receives the query before the workflow task starts.
  await work([agent], { temporal: { maxConcurrentWorkflowTaskPolls: 2 } });

  await Promise.all([status, sent.result]);
  expect(await turn.result()).toMatchObject({ status: 'completed' });
  await chat.close();
  await expectRunsReplay(client, id);
  return Boolean((await firstQuery).message?.includes(OVERTAKEN_QUERY));
}

/** Worker options with a codec whose `method` blocks on a continue-as-new input with a pending call. */
function blockCodec(method) {
  const [reached, released] = [createDeferred(), createDeferred()];
  const codec = { encode: async (payloads) => payloads, decode: async (payloads) => payloads };
  codec[method] = async (payloads) => {
    if (payloads.some(({ data }) => Buffer.from(data ?? []).includes('"calls":[{'))) {
      reached.resolve();
      await released.promise;
    }
    return payloads;
  };
  const workerOptions = { rolloverEvents: 20, payloadCodecs: [codec] };
  return { workerOptions, reached: reached.promise, release: released.resolve };
}

/**
 * Starts a run with a quick call, and a query that ends the run's first workflow task before that call.
 * Sends a stop during the task. Checks that the history replays. Returns whether the first task ended
 * without the local activity's marker, and the second accepted the stop.
 */
async function runStopDuringLocalActivity(queryDelayMs) {
  const [oldRun, newRun] = [blockCodec('encode'), blockCodec('decode')];
  const tools = [tool('look', () => 'Seen'), tool('peek', () => 'Seen', { quick: true })];
  const script = [{ calls: [call('look')] }, { calls: [call('peek')] }, { text: 'Done' }];
  const fixture = await setUp(script, { tools, workerOptions: oldRun.workerOptions });
  const { agent, chat, client, id, worker, work } = fixture;
  await chat.send('Go');
  await oldRun.reached;
  const stopped = worker.stop();
  oldRun.release();
  await stopped;

  const status = chat.status();
  await delay(queryDelayMs);
  await work([agent], newRun.workerOptions);
  afterTest(newRun.release);
  await newRun.reached;
  const stop = await admitUpdate(fixture, () => chat.stop());
  newRun.release();

  await Promise.all([status, stop.result]);
  await chat.close();
  await expectRunsReplay(client, id);
  const { events } = (await fetchRuns(client, id))[1];
  const [, firstTask, secondTask] = events
    .map((event) => event.attributes)
    .join()
    .split('workflowTaskCompleted');
  return !firstTask.includes('markerRecorded') && secondTask.includes('workflowExecutionUpdateAccepted');
}

test.each([
  ['a workflow task overtakes a query', runOvertakenQuery],
  ['a stop arrives while a local activity outlasts its workflow task', runStopDuringLocalActivity],
])('the history replays if %s', async (_, runRace) => {
  // The server does not report when it has queued a query, so repeat with a longer delay if needed.
  let didRaceOccur = false;
  for (const queryDelayMs of [200, 1_000, 3_000]) didRaceOccur ||= await runRace(queryDelayMs);
  expect(didRaceOccur).toBe(true);
});
