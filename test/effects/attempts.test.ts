import { definePlannedTool, ToolError } from 'perdure';
import { runTool } from 'perdure/testing';
import { z } from 'zod';
import {
  call,
  callThenReport,
  createDeferred,
  expectRunsReplay,
  getErrorTypes,
  setUp,
  waitUntil,
} from '../support/harness';
import { createLostWrite, getResults, repeatRefund, runTurn, write } from './support';

const throwing = (error) => () => Promise.reject(error);
const crash = throwing(new Error('socket hang up'));
const busy = throwing(new ToolError('busy', 'Busy', { retry: true }));
const conflict = throwing(new ToolError('conflict', '409'));

describe('an idempotent call', () => {
  test.each([
    ['a lost response, then two retryable errors', [crash, busy, busy], 'outcome_unknown'],
    ['a lost response, then a final error', [crash, conflict], 'outcome_unknown'],
    ['a lost response between two clean errors', [busy, crash, conflict], 'outcome_unknown'],
    ['a lost response, then a success', [crash, () => 'paid'], 'ok'],
    ['only clean errors', [busy, busy, busy], 'busy'],
  ])('with %s', async (_, behaviours, expected) => {
    const attempts = [];
    const pay = write(
      'pay',
      (_, { attempt, idempotencyKey }) => behaviours[attempts.push([attempt, idempotencyKey]) - 1](),
      { effect: 'idempotent' },
    );
    const { client, id } = await setUp(callThenReport(call('pay')), { tools: [pay] });
    const result = await client.run('agent', 'Pay', { id });
    expect(getErrorTypes(getResults(result))).toEqual([expected]);
    expect(attempts).toEqual(behaviours.map((_, index) => [index + 1, attempts[0][1]]));
    expect(result.unknownOutcomes?.length).toBe(expected === 'outcome_unknown' ? 1 : undefined);
    await expectRunsReplay(client, id);
  });

  test('that a shutdown interrupted is unknown when the next worker gets an error', async () => {
    let runCount = 0;
    const pay = write('pay', () => (runCount++ === 0 ? new Promise(() => {}) : conflict()), {
      effect: 'idempotent',
    });
    const { client, worker, work, agent } = await setUp(callThenReport(call('pay')), { tools: [pay] });
    const turn = await client.start('agent', 'Pay');
    await waitUntil(() => runCount === 1);
    await worker.stop();
    await work([agent]);
    expect(getErrorTypes(getResults(await turn.result()))).toEqual(['outcome_unknown']);
  });
});

describe('reconcile', () => {
  test('gives the model the real result of an applied call, checked by the output schema', async () => {
    const reconciled = [];
    const { effects, refund } = createLostWrite({
      output: z.object({ id: z.string() }),
      retry: { maximumAttempts: 1, initialInterval: 10 },
      reconcile(input, { idempotencyKey, context }) {
        if (reconciled.push({ input, idempotencyKey, context }) === 1) throw new Error('Unavailable');
        return { status: 'applied', data: { id: 'R-1', margin: 0.3 } };
      },
    });
    const { client, id } = await setUp(repeatRefund(2), { tools: [refund] });
    const result = await client.run('agent', 'Refund', { id, context: { tenant: 'acme' } });
    const [first, second] = getResults(result);
    expect(first).toEqual({ success: true, data: { id: 'R-1' } });
    expect(second.error).toMatchObject({
      error_type: 'duplicate_call',
      message: expect.stringContaining('R-1'),
    });
    expect(reconciled[1]).toEqual({
      input: { orderId: '1' },
      idempotencyKey: expect.any(String),
      context: { tenant: 'acme' },
    });
    expect([effects.length, result.unknownOutcomes]).toEqual([1, undefined]);
    await expectRunsReplay(client, id);
  });

  test('lets the model call again after not_applied, and never runs the tool by itself', async () => {
    let runCount = 0;
    const refund = write('refund', () => (runCount++ === 0 ? crash() : 'refunded'), {
      reconcile: () => ({ status: 'not_applied' }),
    });
    const { client } = await setUp(repeatRefund(2), { tools: [refund] });
    expect(getErrorTypes(getResults(await client.run('agent', 'Refund')))).toEqual(['not_applied', 'ok']);
    expect(runCount).toBe(2);
  });

  test.each([
    ['returns unknown', () => ({ status: 'unknown' })],
    ['always throws', crash],
    ['returns no status', () => true],
    ['hangs', () => new Promise(() => {})],
  ])('leaves the outcome unknown if it %s', async (_, reconcile) => {
    const { effects, refund } = createLostWrite({ reconcile, timeout: 100 });
    const { client } = await setUp(repeatRefund(2), { tools: [refund] });
    const result = await client.run('agent', 'Refund');
    expect(getErrorTypes(getResults(result))).toEqual(['outcome_unknown', 'duplicate_call']);
    expect(effects).toHaveLength(1);
  });

  test('runs in runTool, and gets the plan of a planned tool', async () => {
    const [, commit] = definePlannedTool({
      plan: { name: 'plan', description: 'Plan.', input: z.object({}), run: () => ({ to: 'billing' }) },
      commit: {
        name: 'send',
        description: 'Send.',
        run: crash,
        reconcile: (plan) => ({ status: 'applied', data: plan }),
      },
    });
    expect(await runTool(commit, { plan_id: 'p' }, { plan: { to: 'billing' } })).toEqual({
      success: true,
      data: { to: 'billing' },
    });
  });
});

describe('the result of a write that outlasts its timeout', () => {
  async function setUpSlowWrite(options) {
    const finish = createDeferred();
    const refund = write('refund', () => finish.promise, { timeout: 100, ...options });
    return { finish, ...(await setUp(repeatRefund(), { tools: [refund] })) };
  }
  const waitForResolution = async (chat) => {
    for await (const event of chat.events()) if (event.type === 'outcome-resolved') return event.resolution;
  };

  test('resolves the unknown outcome, and the model is told', async () => {
    const { chat, finish, provider } = await setUpSlowWrite();
    expect((await runTurn(chat, 'Refund')).unknownOutcomes).toHaveLength(1);
    finish.resolve({ id: 'R-1' });
    expect(await waitForResolution(chat)).toMatchObject({
      status: 'applied',
      data: { id: 'R-1' },
      by: 'late-result',
    });
    expect(getErrorTypes(getResults(await runTurn(chat, 'Any news?')))).toEqual(['duplicate_call']);
    expect(provider.requests.at(-1).raw).toMatch(/it was applied.*R-1/);
  });

  test('resolves it after the conversation has closed', async () => {
    const { client, id, finish } = await setUpSlowWrite();
    const [outcome] = (await client.run('agent', 'Refund', { id })).unknownOutcomes;
    finish.resolve('R-1');
    const resolution = await client.temporal.workflow.result(`${id}/outcome/${outcome.id}`);
    expect(resolution).toMatchObject({ status: 'applied', data: 'R-1' });
  });

  test('is reported even if reconcile had found the call not applied', async () => {
    const { chat, finish } = await setUpSlowWrite({ reconcile: () => ({ status: 'not_applied' }) });
    expect(getErrorTypes(getResults(await runTurn(chat, 'Refund')))).toEqual(['not_applied']);
    finish.resolve('R-1');
    expect(await waitForResolution(chat)).toMatchObject({ status: 'applied', data: 'R-1' });
    expect(getErrorTypes(getResults(await runTurn(chat, 'Try again')))).toEqual(['duplicate_call']);
  });
});

test('a call that awaits approval does not run once an earlier call of its action has succeeded late', async () => {
  const [finish, approvalRule] = [createDeferred(), { isRequired: false }];
  const run = jest.fn(() => finish.promise);
  const approval = { when: () => approvalRule.isRequired, background: true };
  const refund = write('refund', run, {
    timeout: 100,
    approval,
    reconcile: () => ({ status: 'not_applied' }),
  });
  const script = (seen) => (seen.userTexts.at(-1) === 'Refund' ? repeatRefund()(seen) : { text: 'Noted' });
  const { chat } = await setUp(script, { tools: [refund] });
  await runTurn(chat, 'Refund');
  approvalRule.isRequired = true;
  await runTurn(chat, 'Refund');
  finish.resolve('R-1');
  for await (const { type } of chat.events()) if (type === 'outcome-resolved') break;
  await runTurn(chat, 'Any news?');
  const [{ id }] = await chat.approvals();
  await chat.decide(id, { approved: true, by: 'ops-1' });
  await chat.turn(`approval-${id}`).result();
  expect(run).toHaveBeenCalledTimes(1);
});

test('a stopped idempotent call is not reported as not applied, and its late success resolves it', async () => {
  const [started, aborted] = [createDeferred(), createDeferred()];
  const pay = write(
    'pay',
    (_, { signal }) => {
      signal.addEventListener('abort', () => aborted.resolve('P-1'));
      started.resolve();
      return aborted.promise;
    },
    { effect: 'idempotent', reconcile: () => ({ status: 'not_applied' }) },
  );
  const { chat } = await setUp(callThenReport(call('pay')), { tools: [pay] });
  await chat.send('Pay');
  await started.promise;
  await chat.stop();
  await aborted.promise;
  await waitUntil(async () => (await chat.status()).unknownOutcomes.length === 0);
  const events = await Array.fromAsync(chat.events({ wait: false }));
  const last = events.findLast(({ type }) => type === 'tool-result' || type === 'outcome-resolved');
  expect((last.resolution ?? last.result).data).toBe('P-1');
  expect(JSON.stringify(events)).not.toContain('not_applied');
});
