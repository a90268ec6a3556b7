import { defineAgent, defineSubagent } from 'perdure';
import { z } from 'zod';
import { countTotalTokens } from '../../src/core/usage';
import {
  call,
  delay,
  getErrorTypes,
  expectRunsReplay,
  fastRetry,
  fetchHistoryText,
  fetchRuns,
  waitForApprovals,
  createTaskQueue,
  getToolResults,
  startMockProvider,
  tool,
  waitUntil,
} from '../support/harness';

const ask = (message) => call('helper', { message });

/** The lead hands each word of its message to a helper of its own, and reports the results. */
async function setUpTeam(helperScript, { lead, helper, leadScript, workerOptions } = {}) {
  const delegate = (seen) =>
    seen.step === 0
      ? { calls: seen.userTexts.at(-1).split(' ').map(ask) }
      : { text: JSON.stringify(seen.lastResults) };
  const provider = await startMockProvider((seen) =>
    seen.system === 'Helper' ? helperScript(seen) : (leadScript ?? delegate)(seen),
  );
  const model = provider.anthropic({ retry: fastRetry });
  const tools = [defineSubagent({ agent: 'helper', description: 'Use to delegate.' })];
  const { client, work, taskQueue: id } = await createTaskQueue();
  await work(
    [
      defineAgent({ name: 'lead', model, tools, ...lead }),
      defineAgent({ name: 'helper', model, instructions: 'Helper', ...helper }),
    ],
    workerOptions,
  );
  return { client, id, provider, chat: client.conversation('lead', id, { context: { tenant: 'acme' } }) };
}

const listWorkflows = async (client, taskQueue) => {
  const ids = [];
  for await (const { workflowId } of client.temporal.workflow.list({ query: `TaskQueue = '${taskQueue}'` }))
    ids.push(workflowId);
  return ids;
};

test('subagents run side by side with their own cap and the same context, and their usage counts', async () => {
  let started = 0;
  const waitAtBarrier = tool(
    'meet',
    async (_, { context }) => (started++, await waitUntil(() => started >= 2), context.tenant),
  );
  const script = (seen) =>
    seen.userTexts[0] === 'endless' || seen.step === 0
      ? { calls: [call('meet')], usage: { output: 1_000 } }
      : { text: JSON.stringify({ tenant: seen.results[0].data }), usage: { output: 1_000 } };
  const { chat, client, id } = await setUpTeam(script, {
    helper: { tools: [waitAtBarrier], maxIterations: 2, output: z.object({ tenant: z.string() }) },
  });
  const result = await (await chat.send('brief endless')).result();
  expect(JSON.parse(result.text)).toMatchObject([
    { data: { tenant: 'acme' } },
    { error: { error_type: 'subagent_max_iterations' } },
  ]);
  expect(result.toolCalls).toBe(4);
  expect(result.usage.outputTokens).toBeGreaterThan(4_000);
  await waitUntil(async () => (await listWorkflows(client, id)).length === 3);
  expect((await client.list()).map((info) => info.id)).toEqual([id]);
  await expectRunsReplay(client, id);
  await chat.delete();
  await waitUntil(async () => (await listWorkflows(client, id)).length === 0);
});

test('a budget holds across parallel subagents', async () => {
  const spendTokens = ({ body }) =>
    body.max_tokens < 500
      ? { text: 'Cut', stop: 'length', usage: { output: body.max_tokens } }
      : { calls: [call('look')], usage: { output: 500 } };
  const { chat } = await setUpTeam(spendTokens, {
    lead: { budget: { turn: { tokens: 10_000 } } },
    helper: { tools: [tool('look', () => 1)], maxIterations: 100 },
    workerOptions: { rolloverEvents: 20 },
  });
  const { usage } = await (await chat.send('a b c')).result();
  expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(
    Array(3).fill('subagent_budget_exceeded'),
  );
  expect(countTotalTokens(usage)).toBeLessThanOrEqual(10_000);
  expect(countTotalTokens(usage)).toBeGreaterThan(5_000);
});

test("its approvals appear in the parent's list, and are decided there", async () => {
  const [refunds, notified] = [[], []];
  const refund = tool('refund', ({ task }) => refunds.push(task), {
    effect: 'write',
    approval: { roles: ['manager'] },
  });
  const script = (seen) =>
    seen.step === 0
      ? { calls: [call('refund', { task: seen.userTexts[0] })] }
      : { text: getErrorTypes(seen.results).join() };
  const { chat, client, id } = await setUpTeam(script, {
    helper: { tools: [refund] },
    workerOptions: { notify: (item) => notified.push(item.conversationId) },
  });
  const turn = await chat.send('yes no');
  const approvals = await waitForApprovals(chat, 2);
  await waitUntil(async () => (await client.inbox()).length === 2);
  await expect(chat.decide(approvals[0].id, { approved: true, by: 'ops' })).rejects.toMatchObject({
    code: 'not_allowed',
  });
  for (const approval of approvals)
    await chat.decide(approval.id, {
      approved: approval.arguments.includes('yes'),
      by: 'ops',
      roles: ['manager'],
    });
  expect(JSON.parse((await turn.result()).text).map(({ data }) => data)).toEqual(['ok', 'denied']);
  await waitUntil(() => notified.length >= 2);
  expect([refunds, notified]).toEqual([['yes'], [id, id]]);
  await expectRunsReplay(client, id);
});

test('stop reaches it, and waits for its write', async () => {
  let state = 'idle';
  const isCancelRequested = async (id) =>
    (await fetchRuns(client, id))[0].events.some((event) => event.activityTaskCancelRequestedEventAttributes);
  const run = async (_, { conversationId, signal }) => {
    state = 'running';
    await waitUntil(() => isCancelRequested(conversationId));
    state = await delay(1_500, 'done', { signal });
  };
  const write = tool('write', run, { effect: 'write' });
  const { chat, client, provider } = await setUpTeam(
    (seen) => (seen.userTexts[0] === 'write' ? { calls: [call('write')] } : { fault: 'stall' }),
    { helper: { tools: [write] } },
  );
  await chat.send('write stall');
  await waitUntil(() => state === 'running' && provider.requests.length === 3);
  await chat.stop();
  expect(state).toBe('done');
  expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual([
    'subagent_stopped',
    'subagent_stopped',
  ]);
  await provider.requests.find(({ userTexts }) => userTexts[0] === 'stall').closed;
});

test('a write of unknown outcome is not repeated by the next subagent', async () => {
  const pay = jest.fn(() => Promise.reject(new Error('reset')));
  const { chat } = await setUpTeam(
    (seen) => (seen.step === 0 ? { calls: [call('pay')] } : { text: getErrorTypes(seen.results).join() }),
    {
      helper: { tools: [tool('pay', pay, { effect: 'write' })] },
      leadScript: (seen) =>
        seen.step < 2
          ? { calls: [ask(`Try ${seen.step}`)] }
          : { text: seen.results.map(({ data }) => data).join() },
    },
  );
  expect((await (await chat.send('Pay')).result()).text).toBe('outcome_unknown,duplicate_call');
  expect(pay).toHaveBeenCalledTimes(1);
  expect((await chat.status()).unknownOutcomes).toMatchObject([{ tool: 'pay' }]);
});

test('depth is bounded', async () => {
  const script = (seen) =>
    seen.step === 0
      ? { calls: [ask('Deeper')] }
      : { text: `>${seen.results[0].data ?? seen.results[0].error.error_type}` };
  const { chat } = await setUpTeam(script, {
    helper: { tools: [defineSubagent({ agent: 'helper', description: 'Use to delegate.' })] },
  });
  expect(JSON.parse((await (await chat.send('Go')).result()).text)[0].data).toBe('>>>not_started');
});

test("a time limit counts a subagent's work, but not its wait for an approval", async () => {
  const { chat, client, id } = await setUpTeam(
    (seen) => (seen.step === 0 ? { calls: [call('work')] } : { text: 'Done' }),
    {
      lead: { budget: { turn: { time: 600_000 } } },
      helper: { tools: [tool('work', () => delay(500), { approval: true })] },
      leadScript: (seen) => ({ calls: [ask(`Task ${seen.step}`)] }),
    },
  );
  const sentAt = Date.now();
  await chat.send('Go');
  const [first] = await waitForApprovals(chat);
  await delay(1_500);
  await chat.decide(first.id, { approved: true, by: 'ops' });
  await waitForApprovals(chat);
  const elapsedMs = Date.now() - sentAt;

  const [, secondShare] = (await fetchHistoryText(client, id)).matchAll(/"allowance":\{"timeMs":(\d+)/g);
  const spentMs = 600_000 - Number(secondShare[1]);
  expect(spentMs).toBeGreaterThan(500);
  expect(spentMs).toBeLessThan(elapsedMs - 1_400);
  await chat.stop();
});
