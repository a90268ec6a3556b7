import { getLedgerWorkflowId } from '../../src/storage/shared-usage';
import { createCommandShell } from '../support/command';
import { call, delay, expectRunsReplay, fetchRuns, setUp, tool, waitUntil } from '../support/harness';
import { setUpProcesses } from '../support/worker-processes';

const shell = createCommandShell();
const createBudget = (tokens) => ({ shared: { key: 'acme', period: 'month', tokens } });

test('100 conversations on 3 workers, with kills, use most of a shared budget and no more', async () => {
  const limit = 300_000;
  let spentTokens = 0;
  // A request is billed when it arrives, so the attempts of killed workers count.
  const script = async ({ raw, body }) => {
    const usage = { input: Math.ceil(raw.length / 4), output: Math.min(body.max_tokens, 1_000) };
    spentTokens += usage.input + usage.output;
    await delay(300);
    return { calls: [call('look')], usage };
  };
  const { client, taskQueue, spawnWorker } = await setUpProcesses(script, {
    agent: { budget: createBudget(limit) },
  });
  const workers = await Promise.all([spawnWorker(), spawnWorker(), spawnWorker()]);
  const turns = await Promise.all(Array.from({ length: 100 }, () => client.start('agent', 'Look')));
  for (const [index, share] of [0.15, 0.45].entries()) {
    await waitUntil(() => spentTokens > share * limit, 120_000);
    await workers[index].kill();
    await spawnWorker();
  }
  const results = await Promise.all(turns.map((turn) => turn.result()));
  expect(new Set(results.map(({ error }) => error.code))).toEqual(new Set(['budget_tokens']));
  await waitUntil(async () => (await client.getSharedUsage('acme')).reserved.tokens === 0);
  const { tokens } = await client.getSharedUsage('acme');
  const ledgerId = getLedgerWorkflowId(taskQueue, 'acme');
  expect(spentTokens).toBeGreaterThanOrEqual(0.8 * limit);
  expect(spentTokens).toBeLessThanOrEqual(tokens);
  expect(tokens).toBeLessThanOrEqual(limit);
  await expectRunsReplay(client, ledgerId);
}, 300_000);

test('a stop, a termination, a deletion and a shutdown each settle their reservation', async () => {
  const { client, provider, taskQueue, worker, work, agent } = await setUp(
    () => ({ text: 'A', fault: 'stall' }),
    {
      budget: createBudget(1e8),
    },
  );
  const ids = ['stop', 'terminate', 'delete', 'shutdown'].map((name) => `${taskQueue}-${name}`);
  await Promise.all(ids.map((id) => client.conversation('agent', id).send('Hi')));
  await waitUntil(() => provider.requests.length === 4);
  const { reserved } = await client.getSharedUsage('acme');
  await client.open(ids[0]).stop();
  await client.temporal.workflow.getHandle(ids[1]).terminate();
  await client.open(ids[2]).delete();
  await waitUntil(async () => (await client.getSharedUsage('acme')).reserved.tokens === reserved.tokens / 4);
  await worker.stop();
  await client.temporal.workflow.getHandle(ids[3]).terminate();
  await work([agent]);
  const usage = await client.getSharedUsage('acme');
  expect(usage.reserved.tokens).toBe(0);
  expect(usage.tokens).toBeGreaterThan(0);
  expect(usage.tokens).toBeLessThan(reserved.tokens / 4);
}, 120_000);

test('summaries count, and the ledger keeps its totals when it continues as new', async () => {
  let [stepCount, spentTokens] = [0, 0];
  const script = ({ system, raw }) => {
    const usage = { input: Math.ceil(raw.length / 4), output: 10 };
    spentTokens += usage.input + usage.output;
    if (system.includes('running summary')) return { text: 'Summary.', usage };
    return ++stepCount < 15 ? { calls: [call('read')], usage } : { text: 'Done.', usage };
  };
  const { client, provider, taskQueue } = await setUp(script, {
    budget: createBudget(1e8),
    tools: [tool('read', () => 'x'.repeat(4_000))],
    maxIterations: 20,
    modelOptions: { contextWindow: 10_000 },
  });
  expect((await client.run('agent', 'Read')).text).toBe('Done.');
  expect(provider.requests.length).toBeGreaterThan(stepCount);
  const ledgerId = getLedgerWorkflowId(taskQueue, 'acme');
  const handle = client.temporal.workflow.getHandle(ledgerId);
  await expect(handle.executeUpdate('sync', { args: [{}] })).rejects.toThrow();
  for (let count = 0; count < 200; count++)
    await handle.executeUpdate('sync', { args: [{ requests: [], renewedIds: [], settlements: [] }] });
  expect((await fetchRuns(client, ledgerId)).length).toBeGreaterThan(1);
  const { stdout } = await shell.perdure(['shared-usage', 'acme'], { PERDURE_TASK_QUEUE: taskQueue }).ended;
  expect(JSON.parse(stdout).tokens).toBe(spentTokens);
}, 120_000);
