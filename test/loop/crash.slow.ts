import {
  call,
  createDeferred,
  delay,
  getErrorTypes,
  expectRunsReplay,
  getToolResults,
  waitUntil,
} from '../support/harness';
import { setUpProcesses } from '../support/worker-processes';

test('after SIGKILL during a model call another worker goes on, repeats no call, and keeps the cap', async () => {
  let stalled = false;
  const { client, id, spawnWorker, effects } = await setUpProcesses(
    (seen) => {
      if (seen.step !== 2 || stalled)
        return { thinking: 'More.', calls: [call('look', { n: seen.step }), call('pay', { n: seen.step })] };
      stalled = true;
      return { text: 'Half', fault: 'stall' };
    },
    { agent: { maxIterations: 4 } },
  );
  const workerToKill = await spawnWorker();
  const turn = await client.start('agent', 'Go', { id });
  await waitUntil(() => stalled);
  await Promise.all([workerToKill.kill(), spawnWorker()]);
  expect(await turn.result()).toMatchObject({ status: 'max_iterations', iterations: 4 });
  expect(effects().sort()).toEqual(['look 0', 'look 1', 'look 2', 'pay 0', 'pay 1', 'pay 2']);
  await expectRunsReplay(client, id);
});

test("after SIGKILL just past a write's effect it has happened once, and stays once", async () => {
  const { client, id, spawnWorker, effects } = await setUpProcesses((seen) =>
    seen.step < 2 ? { calls: [call('pay', { die: true })] } : { text: 'Please check.' },
  );
  const workerToKill = await spawnWorker();
  const turn = await client.start('agent', 'Pay', { id });
  await workerToKill.exited;
  await spawnWorker();
  const result = await turn.result();
  expect(result.text).toBe('Please check.');
  expect(getErrorTypes(getToolResults(await client.open(id).transcript()))).toEqual([
    'outcome_unknown',
    'duplicate_call',
  ]);
  expect(await client.run('agent', 'Pay', { id })).toEqual(result);
  expect(effects()).toEqual(['pay 0']);
});

test('a frozen worker that wakes up does not run a write that has timed out', async () => {
  const frozen = createDeferred();
  const { client, id, spawnWorker, effects, provider } = await setUpProcesses(
    (seen) =>
      seen.step === 0
        ? frozen.promise.then(() => ({ calls: Array.from({ length: 12 }, (_, n) => call('pay', { n })) }))
        : { text: 'Done' },
    { temporal: { maxEagerActivityReservationsPerWorkflowTask: 0 } },
  );
  await spawnWorker();
  const turn = await client.start('agent', 'Pay', { id });
  await waitUntil(() => provider.requests.length === 1);
  // Its open polls go on taking tasks while it is stopped.
  const frozenWorker = await spawnWorker();
  await waitUntil(
    async () =>
      (
        await client.temporal.workflowService.describeTaskQueue({
          namespace: 'default',
          taskQueue: { name: id },
          taskQueueType: 2,
        })
      ).pollers.length === 2,
  );
  frozenWorker.signal('SIGSTOP');
  frozen.resolve();
  await turn.result();
  const before = effects();
  frozenWorker.signal('SIGCONT');
  await delay(1_000);
  frozenWorker.signal('SIGTERM');
  await frozenWorker.exited;
  const outcomes = getErrorTypes(getToolResults(await client.open(id).transcript()));
  expect(outcomes).toContain('outcome_unknown');
  expect(before).toHaveLength(outcomes.filter((outcome) => outcome === 'ok').length);
  expect(effects()).toEqual(before);
}, 120_000);
