import {
  call,
  callThenReport,
  createDeferred,
  delay,
  getErrorTypes,
  fetchRuns,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';

test("a tool's concurrency holds across conversations, and the wait does not count against its timeout", async () => {
  let [running, maxConcurrent] = [0, 0];
  const run = async () => {
    maxConcurrent = Math.max(maxConcurrent, ++running);
    await delay(400);
    running--;
  };
  const calls = [1, 2, 3].map((n) => call('scarce', { n }));
  const { client } = await setUp(callThenReport(...calls), {
    tools: [tool('scarce', run, { effect: 'write', concurrency: 2, timeout: '1500ms' })],
  });
  const results = await Promise.all(Array.from({ length: 6 }, () => client.run('agent', 'Go')));
  expect(results.flatMap(({ text }) => getErrorTypes(JSON.parse(text)))).toEqual(Array(18).fill('ok'));
  expect(maxConcurrent).toBe(2);
});

test.each([
  ['a higher priority', { priority: 1, context: { tenant: 'batch' } }],
  ['another tenant', { context: { tenant: 'chat' } }],
])('%s overtakes a waiting batch', async (_, options) => {
  const open = createDeferred();
  const temporal = {
    maxConcurrentActivityTaskExecutions: 1,
    maxConcurrentActivityTaskPolls: 1,
    maxEagerActivityReservationsPerWorkflowTask: 0,
  };
  const { client, provider } = await setUp(() => open.promise, { workerOptions: { temporal } });
  const turns = [];
  for (let n = 0; n <= 20; n++) {
    turns.push(
      await (n < 20
        ? client.start('agent', 'batch', { context: { tenant: 'batch' } })
        : client.start('agent', 'urgent', options)),
    );
    await waitUntil(
      async () =>
        (await client.temporal.workflow.getHandle(turns[n].conversationId).describe()).raw.pendingActivities
          .length,
    );
  }
  await delay(1_500);
  open.resolve({ text: 'Done' });
  await Promise.all(turns.map((turn) => turn.result()));
  expect(provider.requests.findIndex(({ userTexts }) => userTexts[0] === 'urgent')).toBeLessThan(10);
});

test('the tenant of a raw start is the fairness key of its activities', async () => {
  const { client, taskQueue, id } = await setUp([{ text: 'Done' }]);
  await client.temporal.workflow.execute('agentConversation', {
    taskQueue,
    workflowId: id,
    args: [{ agent: 'agent', message: 'Go', context: { tenant: 'acme' } }],
  });
  const scheduled = (await fetchRuns(client, id))[0].events.flatMap(
    (event) => event.activityTaskScheduledEventAttributes ?? [],
  );
  expect(scheduled.map(({ priority }) => priority.fairnessKey)).toEqual(['acme']);
});
