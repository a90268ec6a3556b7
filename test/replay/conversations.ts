// One conversation of each kind: what `npm run record-histories` stores.
import {
  defineAgent,
  definePlannedTool,
  defineQuestionTool,
  defineReminderTool,
  defineSubagent,
  defineTool,
  defineWorkflowTool,
  ToolError,
} from 'perdure';
import { z } from 'zod';
import {
  call,
  fastRetry,
  fetchRuns,
  getToolResults,
  waitForApprovals,
  createTaskQueue,
  startMockProvider,
  tool,
  waitUntil,
} from '../support/harness';
import { waitForPendingCalls } from '../waiting/support';

const approval = { approved: true, by: 'ops-1' };
const write = { effect: 'write' };

const tools = [
  tool('look', () => 'seen'),
  tool('glance', () => 'seen', { quick: true }),
  tool('page', () => 'x'.repeat(90_000), { maxResultChars: 100_000 }),
  tool(
    'flaky',
    (_, { attempt }) => attempt > 1 || Promise.reject(new ToolError('busy', 'Busy', { retry: true })),
    write,
  ),
  tool('crash', () => Promise.reject(new Error('Lost')), write),
  tool('refund', () => 'refunded', { ...write, approval: true }),
  tool('brief', () => 'done', { ...write, approval: { timeout: 300 } }),
  tool('later', () => 'done', { ...write, approval: { background: true } }),
  defineSubagent({ agent: 'agent', description: 'Use to delegate.' }),
  ...definePlannedTool({
    plan: { name: 'plan', description: 'Use to draft.', input: z.object({}), run: () => ({ to: 'billing' }) },
    commit: { name: 'commit', description: 'Use to send.', run: () => 'sent' },
  }),
];

/** By conversation id. */
const callbackTokens = new Map();
const callbackTool = tool(
  'book',
  (_, { callbackToken, conversationId, defer }) => {
    callbackTokens.set(conversationId, callbackToken);
    return defer({ timeout: '1 day' });
  },
  write,
);

/** A message lists its steps, and a step its calls: "look,glance crash". */
function getModelReply(seen) {
  if (seen.system.includes('running summary')) return { text: 'A summary.' };
  const message = seen.userTexts.at(-1);
  const step = /^[a-z_, ]+$/.test(message) && message.split(' ')[seen.step];
  if (step === 'hang') return { fault: 'stall' };
  if (step === 'reject') return { error: { status: 400 } };
  const args = {
    agent: { message: 'refund' },
    commit: { plan_id: seen.results.find(({ data }) => data?.plan_id)?.data.plan_id },
    order: { agent: 'agent', message: 'Hello' },
    ask_user: { question: 'Which colour?' },
    set_reminder: { message: 'Check the parcel', delay: '1 second' },
  };
  return step ? { calls: step.split(',').map((name) => call(name, args[name])) } : { text: 'Done' };
}

/** `run(id)` runs the conversation on a new worker, and returns the client. */
export const CONVERSATIONS = [];

function defineConversation(
  kind,
  runConversation,
  { agentOptions, modelOptions, workerOptions, getReply = getModelReply } = {},
) {
  async function run(id) {
    const [provider, failingProvider] = [
      await startMockProvider((seen) => getReply(seen, provider.requests.length)),
      await startMockProvider(() => ({ error: { status: 503 } })),
    ];
    const model = provider.anthropic({ retry: fastRetry, ...modelOptions });
    const { client, work, taskQueue } = await createTaskQueue();
    const options = typeof agentOptions === 'function' ? agentOptions({ model, taskQueue }) : agentOptions;
    await work(
      [
        defineAgent({ name: 'agent', model, tools, ...options }),
        ...(options?.handoffs ?? []),
        defineAgent({
          name: 'failing',
          model: failingProvider.openai({ retry: fastRetry }),
          fallback: [model],
          tools,
        }),
      ],
      { notify: () => {}, ...workerOptions },
    );
    const chat = client.conversation('agent', id, { context: { tenant: 'acme' } });
    await runConversation({
      client,
      chat,
      provider,
      run: (message, agent = 'agent') => client.run(agent, message, { id }),
      runTurn: async (message, options) => (await chat.send(message, options)).result(),
      approve: async () => chat.decide((await waitForApprovals(chat))[0].id, approval),
    });
    return client;
  }
  CONVERSATIONS.push({ kind, run });
}

defineConversation('tools', async ({ run }) => {
  expect(await run('look,glance,unknown flaky crash crash')).toMatchObject({ iterations: 5 });
});

defineConversation('cap', async ({ run }) => expect((await run('look look')).status).toBe('max_iterations'), {
  agentOptions: { maxIterations: 2 },
});

defineConversation('refused-start', async ({ run }) => {
  expect((await run('Hello', 'nobody')).error.code).toBe('unknown_agent');
});

defineConversation(
  'repair',
  async ({ run }) => expect((await run('Hello')).error.code).toBe('invalid_output'),
  {
    agentOptions: { output: z.object({ total: z.number() }) },
  },
);

defineConversation('fallback', async ({ run }) =>
  expect((await run('look', 'failing')).fallbacks).toHaveLength(1),
);

defineConversation(
  'budget',
  async ({ run }) => expect((await run('look look')).status).toBe('budget_exceeded'),
  {
    agentOptions: { budget: { turn: { toolCalls: 1, time: '1 minute' } } },
  },
);

defineConversation('turns', async ({ chat, runTurn, provider }) => {
  const hanging = await chat.send('hang', { stream: true });
  await waitUntil(() => provider.requests.length === 1);
  const steering = await chat.send('look', { whenBusy: 'steer' });
  await chat.stop();
  const results = [await hanging.result(), await steering.result(), await runTurn('reject')];
  expect(results.map(({ status }) => status)).toEqual(['stopped', 'completed', 'failed']);
  await runTurn('Read it', { files: [{ name: 'note.pdf', data: Buffer.from('%PDF-1.7\n') }] });
  await chat.close();
});

defineConversation(
  'approvals',
  async ({ chat, runTurn, approve }) => {
    // While its background approval is pending, the idle timeout cannot close the conversation between turns.
    await runTurn('later');
    await runTurn('plan');
    await runTurn('commit brief');
    const turn = await chat.send('refund,look');
    const refund = (await waitForApprovals(chat, 2)).find(({ tool }) => tool === 'refund');
    await chat.decide(refund.id, approval);
    await turn.result();
    await approve();
    await waitUntil(async () => (await chat.info()).state === 'closed');
    const outcomes = (await chat.approvalRecord()).map(({ decision }) => decision.outcome);
    expect(outcomes).toEqual(['approved', 'expired', 'approved']);
  },
  { agentOptions: { idleTimeout: '1s' } },
);

defineConversation('subagent', async ({ chat, approve }) => {
  const [result] = await Promise.all([(await chat.send('agent,look')).result(), approve()]);
  expect(result.toolCalls).toBe(3);
});

defineConversation('cancelled', async ({ client, chat, provider }) => {
  const turn = await chat.send('hang');
  await waitUntil(() => provider.requests.length === 1);
  await client.temporal.workflow.getHandle(chat.id).cancel();
  expect((await turn.result()).status).toBe('stopped');
});

defineConversation(
  'rollover',
  async ({ chat, runTurn, approve }) => {
    await runTurn('page,page,page');
    await Promise.all([(await chat.send('look refund')).result(), approve()]);
    expect(countToolResults(await chat.transcript())).toBe(5);
  },
  { workerOptions: { rolloverEvents: 30 } },
);

defineConversation(
  'compaction',
  async ({ runTurn, provider }) => {
    for (let turn = 0; turn < 3; turn++) await runTurn('Read. '.repeat(5_000));
    expect(provider.requests.some(({ system }) => system.includes('running summary'))).toBe(true);
  },
  { modelOptions: { contextWindow: 24_000, maxOutputTokens: 1_000 } },
);

/** The kinds above, which every test run also runs live. Those below are only recorded and replayed. */
export const CORE_CONVERSATIONS = [...CONVERSATIONS];

defineConversation(
  'callback',
  async ({ client, chat }) => {
    const turn = await chat.send('book');
    await waitForPendingCalls(chat);
    await client.completeCallback(callbackTokens.get(chat.id), { data: 'booked' });
    expect((await turn.result()).status).toBe('completed');
    expect(await readResults(chat)).toEqual([{ success: true, data: 'booked' }]);
  },
  { agentOptions: { tools: [callbackTool] } },
);

defineConversation(
  'client-tool',
  async ({ chat }) => {
    const turn = await chat.send('pick');
    await chat.completeCall((await waitForPendingCalls(chat))[0].id, { data: 'picked' });
    await turn.result();
    expect(await readResults(chat)).toEqual([{ success: true, data: 'picked' }]);
  },
  {
    agentOptions: {
      tools: [
        defineTool({
          name: 'pick',
          description: 'Use to pick.',
          input: z.object({}),
          output: z.string(),
          executor: 'client',
        }),
      ],
    },
  },
);

defineConversation(
  'question',
  async ({ chat, runTurn }) => {
    await chat.send('ask_user');
    await waitForPendingCalls(chat);
    await runTurn('Blue');
    expect(await readResults(chat)).toMatchObject([{ success: true }]);
  },
  { agentOptions: { tools: [defineQuestionTool()] } },
);

defineConversation(
  'reminder',
  async ({ chat, runTurn }) => {
    await chat.send('Later', { delay: '1 day', requestId: 'later' });
    await runTurn('set_reminder');
    const [{ data }] = await readResults(chat);
    expect((await chat.turn(data.reminder_id).result()).status).toBe('completed');
    await chat.cancelReminder('later');
  },
  { agentOptions: { tools: [defineReminderTool()] } },
);

defineConversation(
  'workflow-tool',
  async ({ chat, runTurn }) => {
    await runTurn('order');
    expect(await readResults(chat)).toMatchObject([{ success: true }]);
  },
  {
    // The child is a conversation, so that it needs no second worker and its history replays too.
    agentOptions: ({ taskQueue }) => ({
      tools: [
        defineWorkflowTool({
          name: 'order',
          description: 'Use to order.',
          input: z.object({ agent: z.string(), message: z.string() }),
          output: z.object({ text: z.string() }),
          workflowType: 'agentConversation',
          taskQueue,
        }),
      ],
    }),
  },
);

defineConversation('amended-approval', async ({ chat }) => {
  const turn = await chat.send('refund');
  const [{ id }] = await waitForApprovals(chat);
  await chat.decide(id, { ...approval, arguments: { amount: 250 }, reason: 'Partial' });
  await turn.result();
  expect(await chat.approvalRecord()).toMatchObject([{ decision: { arguments: '{"amount":250}' } }]);
});

defineConversation('takeover', async ({ chat, runTurn }) => {
  await runTurn('Hello');
  await chat.pause({ by: 'ops-1' });
  expect((await runTurn('Anyone?')).status).toBe('paused');
  await chat.appendMessage({ author: 'staff', by: 'ops-1', text: 'Yes.' });
  await chat.resume({ by: 'ops-1' });
  expect((await runTurn('Thanks')).status).toBe('completed');
});

defineConversation(
  'handoff',
  async ({ chat, runTurn }) => {
    await runTurn('transfer_to_billing invoice');
    expect(await readResults(chat)).toMatchObject([{ success: true }, { data: 'invoiced' }]);
  },
  {
    agentOptions: ({ model }) => ({
      tools: [],
      handoffs: [defineAgent({ name: 'billing', model, tools: [tool('invoice', () => 'invoiced')] })],
    }),
  },
);

defineConversation(
  'resolved-outcome',
  async ({ chat, runTurn }) => {
    const [first, second] = (await runTurn('charge ship')).unknownOutcomes;
    await chat.resolveOutcome(first.id, { status: 'applied', data: 'done', by: 'ops-1' });
    await runTurn('And now?');
    await chat.close();
    await chat.resolveOutcome(second.id, { status: 'not_applied', by: 'ops-1' });
  },
  {
    agentOptions: {
      tools: ['charge', 'ship'].map((name) => tool(name, () => Promise.reject(new Error('Lost')), write)),
    },
  },
);

defineConversation(
  'outage',
  async ({ chat, runTurn }) => {
    expect((await runTurn('look')).status).toBe('failed');
    expect((await (await chat.retry()).result()).status).toBe('completed');
  },
  {
    getReply: (seen, requestCount) => {
      const status = { 1: 503, 3: 400 }[requestCount];
      return status ? { error: { status } } : getModelReply(seen);
    },
  },
);

defineConversation('rewind', async ({ chat, runTurn }) => {
  await runTurn('Hello');
  await runTurn('flaky', { requestId: 'second' });
  await chat.rewind({ beforeTurn: 'second' });
  await runTurn('Again');
  expect(await readResults(chat)).toEqual([]);
});

defineConversation('fork', async ({ client, chat }) => {
  const source = client.conversation('agent', `${chat.id}-source`);
  await (await source.send('look')).result();
  const copy = await source.fork({ id: chat.id });
  await (await copy.send('Again')).result();
  expect(await readResults(copy)).toEqual([{ success: true, data: 'seen' }]);
});

defineConversation(
  'lifecycle-hooks',
  async ({ client, chat, runTurn }) => {
    await runTurn('Hello');
    await chat.close();
    const [{ events }] = await fetchRuns(client, chat.id);
    const hookIds = events.flatMap(
      (event) => event.startChildWorkflowExecutionInitiatedEventAttributes?.workflowId ?? [],
    );
    expect(hookIds).toHaveLength(2);
    for (const hookId of hookIds) await client.temporal.workflow.getHandle(hookId).result();
  },
  { workerOptions: { onTurnEnd: () => {}, onClose: () => {} } },
);

defineConversation(
  'quick',
  async ({ run }) => expect(await run('look flaky')).toMatchObject({ status: 'completed', toolCalls: 2 }),
  { agentOptions: { quick: true } },
);

defineConversation(
  'shared-budget',
  async ({ client, run }) => {
    expect((await run('look')).status).toBe('completed');
    await waitUntil(async () => (await client.getSharedUsage('acme')).reserved.tokens === 0);
  },
  { agentOptions: { budget: { shared: { key: 'acme', period: 'month', tokens: 1_000_000 } } } },
);

const readResults = async (chat) => getToolResults(await chat.transcript());
const countToolResults = (messages) => messages.filter(({ role }) => role === 'tool').length;
