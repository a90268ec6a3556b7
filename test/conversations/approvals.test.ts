import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { startEmbeddedServer } from 'perdure/worker';
import { z } from 'zod';
import {
  afterTest,
  call,
  callThenReport,
  getErrorTypes,
  expectRunsReplay,
  waitForApprovals,
  getToolResults,
  fetchRuns,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';
import { createTempDirectory, setUpProcesses } from '../support/worker-processes';

const yes = { approved: true, by: 'ops-1' };
const input = z.object({ amount: z.number().default(500) });

function refundTool(approval, options) {
  const run = jest.fn(({ amount }) => amount);
  return {
    run,
    refund: tool('refund', run, { effect: 'write', input, approval, ...options }),
    amounts: () => run.mock.calls.map(([{ amount }]) => amount),
  };
}
const getReportedResults = async (turn) => JSON.parse((await turn.result()).text);

test('approvals are answered in any order, and ungated siblings run once, at once', async () => {
  const { refund, amounts } = refundTool({
    when: ({ amount }) => amount > 100,
    preview: ({ amount }) => `Refund ${amount}`,
  });
  const { chat } = await setUp(callThenReport(...[200, 300, 5].map((amount) => call('refund', { amount }))), {
    tools: [refund],
  });
  const turn = await chat.send('Refund');
  const [a, b] = await waitForApprovals(chat, 2);
  expect([a.preview, b.preview]).toEqual(['Refund 200', 'Refund 300']);
  await waitUntil(() => amounts().length === 1);
  await chat.decide(b.id, yes);
  await expect(chat.decide(b.id, { approved: false, by: 'ops-2' })).rejects.toMatchObject({
    code: 'approval_not_pending',
  });
  await chat.decide(a.id, { approved: false, by: 'ops-2', reason: 'Too old' });
  const results = await getReportedResults(turn);
  expect(getErrorTypes(results)).toEqual(['denied', 'ok', 'ok']);
  expect(results[0].error.message).toContain('Too old');
  expect(amounts()).toEqual([5, 300]);
  expect(await chat.approvalRecord()).toMatchObject([
    {
      arguments: '{"amount":200}',
      decision: { outcome: 'denied', by: 'ops-2', reason: 'Too old', at: expect.any(String) },
    },
    { arguments: '{"amount":300}', decision: { outcome: 'approved', by: 'ops-1' } },
  ]);
});

test('an unknown id, a missing role, the requester and an unknown field are refused', async () => {
  const { refund, amounts } = refundTool({ roles: ['manager'] });
  const { client, id } = await setUp(callThenReport(call('refund')), { tools: [refund] });
  const turn = await client.start('agent', 'Refund', { id, context: { user: 'u1' } });
  const chat = client.open(id);
  const [pending] = await waitForApprovals(chat);
  const manager = { ...yes, roles: ['manager'] };
  await expect(chat.decide('invented', manager)).rejects.toMatchObject({ code: 'approval_not_pending' });
  await expect(chat.decide(pending.id, { ...yes, roles: ['clerk'] })).rejects.toMatchObject({
    code: 'not_allowed',
  });
  await expect(chat.decide(pending.id, { ...manager, by: 'u1' })).rejects.toMatchObject({
    code: 'not_allowed',
  });
  const raw = (decision) =>
    client.temporal.workflow
      .getHandle(id)
      .executeUpdate('decide', { args: [{ id: pending.id, ...manager, ...decision }] });
  await expect(raw({ amount: 9 })).rejects.toMatchObject({
    cause: { type: 'invalid_input' },
  });
  await expect(raw({ approved: 'false' })).rejects.toMatchObject({ cause: { type: 'invalid_input' } });
  expect(amounts()).toEqual([]);
  await chat.decide(pending.id, manager);
  expect(await getReportedResults(turn)).toEqual([{ success: true, data: 500 }]);
});

describe('the gate never fails open', () => {
  const broken = () => {
    throw new Error('rule down');
  };

  test.each([
    ['a rule that throws', { when: broken }, {}, 'not_started'],
    ['a preview that throws', { preview: broken }, {}, 'not_started'],
    ['a rule that returns nothing', { when: () => {}, timeout: 200 }, {}, 'approval_expired'],
    [
      'a default that the rule must see',
      { when: ({ amount }) => amount > 100, timeout: 200 },
      {},
      'approval_expired',
    ],
    ['broken JSON', { when: ({ amount }) => amount > 100 }, '{"amount":', 'invalid_json'],
  ])('%s', async (_, approval, args, error) => {
    const { refund, run } = refundTool(approval);
    const { client } = await setUp(callThenReport(call('refund', args)), { tools: [refund] });
    expect(getErrorTypes(await getReportedResults(await client.start('agent', 'Refund')))).toEqual([error]);
    expect(run).not.toHaveBeenCalled();
  });

  test('a rule that is stricter by the time the call runs', async () => {
    let asked = 0;
    const { refund, run } = refundTool({ when: () => asked++ > 0 });
    const { client } = await setUp(callThenReport(call('refund')), { tools: [refund] });
    expect(getErrorTypes(await getReportedResults(await client.start('agent', 'Refund')))).toEqual([
      'not_started',
    ]);
    expect(run).not.toHaveBeenCalled();
  });
});

test('a message never approves a call: it is queued, or interrupts the turn', async () => {
  const { refund, run } = refundTool(true);
  const { chat } = await setUp(
    (seen) => (seen.results.length === 0 ? { calls: [call('refund')] } : { text: 'Fine' }),
    { tools: [refund] },
  );
  await chat.send('Refund');
  const [pending] = await waitForApprovals(chat);
  const queued = await chat.send('yes, approved');
  expect(await chat.status()).toMatchObject({ state: 'awaiting_approval', queued: [queued.id] });
  await chat.send('Never mind', { whenBusy: 'interrupt' });
  await queued.result();
  await expect(chat.decide(pending.id, yes)).rejects.toMatchObject({ code: 'approval_not_pending' });
  expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(['not_started']);
  expect(run).not.toHaveBeenCalled();
});

describe('an old approval never runs other arguments', () => {
  test.each([
    ['a changed default', { input: z.object({ amount: z.number().default(9_000) }) }, 'not_started'],
    [
      'a new transform',
      {
        input: z.object({
          amount: z
            .number()
            .default(500)
            .transform((amount) => amount * 100),
        }),
      },
      'not_started',
    ],
    ['a new role', { approval: { roles: ['cfo'] } }, 'not_started'],
    ['a removed tool', { name: 'other' }, 'unknown_tool'],
    [
      'new wording only',
      { input: z.object({ amount: z.number().default(500).describe('In euros.') }) },
      'ok',
    ],
  ])('after a deploy with %s', async (_, change, outcome) => {
    const { refund, amounts } = refundTool(true);
    const { chat, worker, work, agent } = await setUp(callThenReport(call('refund')), { tools: [refund] });
    const turn = await chat.send('Refund');
    const [pending] = await waitForApprovals(chat);
    await worker.stop();
    await work([{ ...agent, tools: [{ ...refund, ...change }] }]);
    await chat.decide(pending.id, yes);
    expect(getErrorTypes(await getReportedResults(turn))).toEqual([outcome]);
    expect(amounts()).toEqual(outcome === 'ok' ? [500] : []);
  });

  test.each(['update', 'signal'])('after a workflow reset that applies the old %s again', async (method) => {
    const { refund, amounts } = refundTool(true);
    let amount = 10;
    const { chat, client, id } = await setUp(
      (seen) => (seen.step === 0 ? { calls: [call('refund', { amount })] } : { text: 'Done' }),
      { tools: [refund] },
    );
    const turn = await chat.send('Refund');
    const [old] = await waitForApprovals(chat);
    await (method === 'update'
      ? chat.decide(old.id, yes)
      : client.temporal.workflow.getHandle(id).signal('decide', { id: old.id, ...yes }));
    await turn.result();
    amount = 9_000;
    const [{ runId, events }] = await fetchRuns(client, id);
    await client.temporal.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: id, runId },
      workflowTaskFinishEventId: events.find((event) => event.workflowTaskCompletedEventAttributes).eventId,
      requestId: randomUUID(),
    });
    const [renewed] = await waitForApprovals(chat);
    expect(renewed.arguments).toBe('{"amount":9000}');
    await expect(chat.decide(old.id, yes)).rejects.toMatchObject({ code: 'approval_not_pending' });
    expect(amounts()).toEqual([10]);
  });
});

test('a pending approval survives a killed worker, a restarted server and a rollover, and then runs once', async () => {
  const dataFile = join(createTempDirectory(), 'temporal.db');
  let server = await startEmbeddedServer({ dataFile, ui: false });
  afterTest(() => server.stop());
  const { chat, client, id, spawnWorker, effects } = await setUpProcesses(
    callThenReport(call('refund', { n: 7 })),
    { address: server.address, rolloverEvents: 40 },
  );
  const workerToKill = await spawnWorker();
  const result = (await chat.send('Refund')).result();
  const [pending] = await waitForApprovals(chat);
  await workerToKill.kill();
  await server.stop();
  server = await startEmbeddedServer({ dataFile, ui: false, port: Number(server.address.split(':')[1]) });
  await spawnWorker();
  await waitUntil(async () => {
    await client.temporal.workflow.getHandle(id).signal('decide', { id: 'noise' });
    return (await fetchRuns(client, id)).length > 1;
  });
  expect(await chat.approvals()).toEqual([pending]);
  expect(await chat.info()).toMatchObject({ state: 'awaiting_approval', pendingApprovals: 1 });
  await chat.decide(pending.id, yes);
  expect(JSON.parse((await result).text)).toEqual([{ success: true, data: 7 }]);
  expect(effects()).toEqual(['refund 7']);
}, 120_000);

test('the inbox and the notify hook show approvals and unknown outcomes', async () => {
  const notified = [];
  const { refund } = refundTool(true);
  const lost = tool('lost', () => Promise.reject(new Error('reset')), { effect: 'write' });
  // The note about a dismissal resets `step`, so a script that reads `step` would call the tools again.
  const script = ({ results }) =>
    results.length === 0 ? { calls: [call('refund'), call('lost')] } : { text: 'Done' };
  const { client, id } = await setUp(script, {
    tools: [refund, lost],
    workerOptions: { notify: (item) => notified.push(item) },
  });
  const chat = client.conversation('agent', id, { context: { tenant: 'acme' } });
  await chat.send('Go');
  const inbox = await waitUntil(async () => (await client.inbox()).length === 2 && client.inbox());
  expect(inbox).toMatchObject([
    { type: 'approval', tool: 'refund', conversationId: id, tenant: 'acme' },
    { type: 'unknown-outcome', tool: 'lost', conversationId: id },
  ]);
  await waitUntil(() => notified.length === 2);
  expect(notified).toEqual(expect.arrayContaining(inbox));
  expect(await client.inbox({ tenant: 'globex' })).toEqual([]);
  await Promise.all([chat.dismiss(inbox[1].id), chat.close()]);
  expect(await client.inbox()).toEqual([]);
});

describe('background', () => {
  const script = (seen) => {
    const last = seen.userTexts.at(-1);
    if (last !== 'Refund') return { text: last };
    return seen.step === 0 ? { calls: [call('refund')] } : { text: getErrorTypes(seen.lastResults).join() };
  };

  test('the chat goes on, a repeat is refused, and the outcome is a turn of its own', async () => {
    const { refund, amounts } = refundTool({ background: true });
    const { chat, client, id } = await setUp(script, {
      tools: [refund],
      idleTimeout: '2s',
      workerOptions: { rolloverEvents: 30 },
    });
    const sendMessage = async (message) => (await (await chat.send(message)).result()).text;
    expect([await sendMessage('Refund'), await sendMessage('Hello'), await sendMessage('Refund')]).toEqual([
      'awaiting_approval',
      'Hello',
      'duplicate_call',
    ]);
    const [pending] = await chat.approvals();
    await new Promise((resolve) => setTimeout(resolve, 2_500));
    await chat.decide(pending.id, yes);
    expect((await chat.turn(`approval-${pending.id}`).result()).text).toContain(
      '{"success":true,"data":500}',
    );
    expect(amounts()).toEqual([500]);
    await waitUntil(async () => (await chat.info()).state === 'closed');
    await expectRunsReplay(client, id);
  });

  test('expiry arrives as a turn too, and close withdraws what is open', async () => {
    const [brief, long] = [refundTool({ background: true, timeout: 500 }), refundTool({ background: true })];
    const [expiring, closing] = await Promise.all(
      [brief, long].map(({ refund }) => setUp(script, { tools: [refund] })),
    );
    await Promise.all([expiring, closing].map(async ({ chat }) => (await chat.send('Refund')).result()));
    await waitUntil(async () =>
      JSON.stringify((await expiring.chat.transcript()).at(-1)).includes('approval_expired'),
    );
    await closing.chat.close();
    expect(await closing.chat.approvalRecord()).toMatchObject([{ decision: { outcome: 'withdrawn' } }]);
    expect([...brief.amounts(), ...long.amounts()]).toEqual([]);
  });

  test('a one-turn run waits for it', async () => {
    const { refund } = refundTool({ background: true });
    const { client, id } = await setUp(script, { tools: [refund] });
    const turn = await client.start('agent', 'Refund', { id });
    await client.open(id).decide((await waitForApprovals(client.open(id)))[0].id, yes);
    expect((await turn.result()).text).toBe('ok');
  });
});
