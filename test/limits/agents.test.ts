import { defineAgent, defineSubagent } from 'perdure';
import { getLedgerWorkflowId } from '../../src/storage/shared-usage';
import { getStatusAndCode, setUpGateway } from '../gateway/support';
import {
  call,
  createDeferred,
  createTaskQueue,
  delay,
  expectRunsReplay,
  fetchRuns,
  setUp,
  startMockProvider,
  waitUntil,
} from '../support/harness';

const usage = { input: 600, output: 400 };
const createBudget = (limits) => ({ shared: { key: 'acme', period: 'month', ...limits } });

test("a tenant's conversations share a budget, which only its operators can read", async () => {
  const { client, taskQueue, tenant, customer, operator, foreignOperator, foreignCustomer } =
    await setUpGateway(() => ({ text: 'Hello.', usage }), {
      budget: (context) => createBudget({ key: context.tenant, cost: 2.2 }),
      modelOptions: { price: { input: 1_000, output: 1_000 } },
    });
  const results = await Promise.all([1, 2, 3].map(() => client.run('agent', 'Hi', { context: { tenant } })));
  expect(results.map(({ status }) => status).sort()).toEqual(['budget_exceeded', 'completed', 'completed']);
  expect(results.find(({ error }) => error).error).toEqual({
    code: 'budget_cost',
    message: expect.stringContaining(`The shared budget "${tenant}" of $2.2 a month`),
  });
  expect((await foreignCustomer.send('other', 'Hi')).json.result.status).toBe('completed');

  const path = `/v1/shared-budgets/${tenant}`;
  const expected = { tokens: 2_000, cost: 2, reserved: { tokens: 0, cost: 0 }, limit: { cost: 2.2 } };
  expect((await operator.get(path)).json).toMatchObject(expected);
  expect(getStatusAndCode(await foreignOperator.get(path))).toEqual([404, 'not_found']);
  expect(getStatusAndCode(await customer.get(path))).toEqual([403, 'not_allowed']);
  expect(await client.getSharedUsage('unused')).toMatchObject({ tokens: 0, cost: 0 });
  await expectRunsReplay(client, getLedgerWorkflowId(taskQueue, tenant));
});

test("a shared budget covers a handoff's target, its subagent and a fallback", async () => {
  const provider = await startMockProvider(({ model, system, step, toolNames }) => {
    if (model === 'unavailable') return { error: { status: 404 } };
    const calls = {
      Triage: [call(toolNames[0])],
      Lead: step === 1 ? [call('helper', { message: 'Go' })] : undefined,
    };
    return { text: 'Done.', calls: calls[system], usage };
  });
  const model = provider.anthropic();
  const { client, work } = await createTaskQueue();
  const tools = [defineSubagent({ agent: 'helper', description: 'Use to delegate.' })];
  await work([
    defineAgent({
      name: 'triage',
      instructions: 'Triage',
      model,
      handoffs: ['lead'],
      budget: createBudget({ tokens: 1e6 }),
    }),
    defineAgent({ name: 'lead', instructions: 'Lead', model, tools }),
    defineAgent({
      name: 'helper',
      instructions: 'Helper',
      model: provider.anthropic({}, 'unavailable'),
      fallback: [model],
    }),
  ]);
  expect((await client.run('triage', 'Hi')).status).toBe('completed');
  expect(provider.requests.map(({ system }) => system).join(' ')).toBe('Triage Lead Helper Helper Lead');
  expect(await client.getSharedUsage('acme')).toMatchObject({ tokens: 4_000, reserved: { tokens: 0 } });
});

test('a reply that the cap of its reservation truncates is requested again with the full cap', async () => {
  const { client, provider } = await setUp(
    [
      { text: 'A part', stop: 'length', usage },
      { text: 'All.', usage },
    ],
    {
      budget: createBudget({ tokens: 200_000 }),
    },
  );
  expect((await client.run('agent', 'Hi')).text).toBe('All.');
  const [first, second] = provider.requests.map(({ body }) => body.max_tokens);
  expect(second).toBeGreaterThan(first);
  expect((await client.getSharedUsage('acme')).tokens).toBe(2_000);
});

test("a wait for `concurrency` does not use the model's timeout, and `stop` ends it", async () => {
  const replyAllowed = createDeferred();
  const provider = await startMockProvider(async () => (await replyAllowed.promise, { text: 'Hello.' }));
  const { client, work, taskQueue } = await createTaskQueue();
  const model = ({ timeout }) =>
    provider.anthropic({ concurrency: 1, timeout, retry: { maximumAttempts: 1 } });
  await work([defineAgent({ name: 'agent', model, quick: true })]);
  const first = await client.start('agent', 'First');
  await waitUntil(() => provider.requests.length === 1);
  const stopped = await client.start('agent', 'Stopped', { id: `${taskQueue}-stopped`, priority: 5 });
  const second = await client.start('agent', 'Second', { id: taskQueue, context: { timeout: 1_500 } });
  await client.open(`${taskQueue}-stopped`).stop();
  expect((await stopped.result()).status).toBe('stopped');
  await delay(2_000);
  expect(provider.requests).toHaveLength(1);
  replyAllowed.resolve(undefined);
  expect([(await first.result()).status, (await second.result()).status]).toEqual(['completed', 'completed']);
  const [{ events }] = await fetchRuns(client, taskQueue);
  const { startToCloseTimeout } = events
    .map((event) => event.activityTaskScheduledEventAttributes)
    .find(Boolean);
  expect(Number(startToCloseTimeout.seconds)).toBeGreaterThan(30 * 86_400);
});

test.each([
  [{ budget: createBudget({}) }, 'budget.shared needs a limit'],
  [{ budget: createBudget({ tokens: 1, period: 'week' }) }, 'period'],
  [{ budget: createBudget({ tokens: 1, key: undefined }) }, 'key'],
  [{ budget: createBudget({ cost: 1 }), modelId: 'unlisted' }, 'needs the price'],
  [{ modelOptions: { concurrency: 0 } }, 'concurrency must be'],
  [{ api: 'compatible', modelOptions: { tokensPerMinute: '5' } }, 'tokensPerMinute must be'],
])('a worker rejects %j', async (options, message) => {
  await expect(setUp([], options)).rejects.toThrow(message);
});
