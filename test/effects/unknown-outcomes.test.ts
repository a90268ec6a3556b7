import { call, callThenReport, expectRunsReplay, getErrorTypes, setUp, waitUntil } from '../support/harness';
import { createLostWrite, getResults, repeatRefund, runTurn } from './support';

const by = 'ops-1';
const notFound = { code: 'not_found' };

async function setUpUnknownOutcome({ isOneTurn, ...options } = {}) {
  const { effects, refund } = createLostWrite();
  const fixture = await setUp(repeatRefund(), { tools: [refund], ...options });
  const { client, chat, id } = fixture;
  await (isOneTurn ? client.run('agent', 'Refund', { id }) : runTurn(chat, 'Refund'));
  const [outcome] = (await chat.status()).unknownOutcomes;
  const outcomeWorkflow = client.temporal.workflow.getHandle(`${id}/outcome/${outcome.id}`);
  // The turn does not wait for the start of the outcome workflow.
  await waitUntil(() => outcomeWorkflow.describe().catch(() => false));
  return { ...fixture, effects, outcome, outcomeWorkflow };
}

test('a user message does not unblock the action', async () => {
  const { chat, effects } = await setUpUnknownOutcome({ workerOptions: { rolloverEvents: 20 } });
  for (const message of ['Any news?', 'Try again']) {
    const result = await runTurn(chat, message);
    expect([getErrorTypes(getResults(result)), result.unknownOutcomes]).toEqual([
      ['duplicate_call'],
      undefined,
    ]);
  }
  expect(effects).toHaveLength(1);
});

test.each([
  [
    'applied',
    (chat, id) => chat.resolveOutcome(id, { status: 'applied', data: { id: 'R-1' }, by }),
    /was applied.*R-1/,
    1,
  ],
  ['not_applied', (chat, id) => chat.resolveOutcome(id, { status: 'not_applied', by }), /was not applied/, 2],
  [
    'dismissed',
    (chat, id) => chat.dismiss(id, { by, reason: 'Handled by phone' }),
    /dismissed.*Handled by phone/,
    2,
  ],
])('an outcome that is %s is recorded, and the model is told', async (status, resolve, note, effectCount) => {
  const { chat, client, id, effects, outcome, outcomeWorkflow, provider } = await setUpUnknownOutcome();
  await resolve(chat, outcome.id);
  expect((await chat.status()).unknownOutcomes).toEqual([]);
  await expect(resolve(chat, outcome.id)).rejects.toMatchObject(notFound);
  await runTurn(chat, 'Any news?');
  expect(provider.requests.at(-1).raw).toMatch(note);
  expect(effects).toHaveLength(effectCount);

  const resolution = { id: outcome.id, status, by, at: expect.stringMatching(/^20/) };
  const events = await Array.fromAsync(chat.events({ wait: false }));
  expect(events.filter(({ type }) => type === 'outcome-resolved')).toMatchObject([
    { callId: outcome.callId, resolution },
  ]);
  expect(await outcomeWorkflow.result()).toMatchObject(resolution);
  await expectRunsReplay(client, id);
  await expectRunsReplay(client, outcomeWorkflow.workflowId);
});

test('an invalid resolution is rejected, and the outcome stays', async () => {
  const { chat, outcome } = await setUpUnknownOutcome();
  for (const verdict of [
    { status: 'applied' },
    { status: 'done', by },
    { status: 'not_applied', by, data: 1 },
  ])
    await expect(chat.resolveOutcome(outcome.id, verdict)).rejects.toMatchObject({ code: 'invalid_input' });
  await expect(chat.resolveOutcome('other', { status: 'applied', by })).rejects.toMatchObject(notFound);
  expect((await chat.status()).unknownOutcomes).toEqual([outcome]);
});

test('the outcome of a closed conversation can be resolved once', async () => {
  const { chat, outcome, outcomeWorkflow } = await setUpUnknownOutcome({ isOneTurn: true });
  await chat.dismiss(outcome.id);
  expect(await outcomeWorkflow.result()).toMatchObject({ status: 'dismissed' });
  await expect(chat.dismiss(outcome.id)).rejects.toMatchObject(notFound);
  await expect(chat.dismiss('a'.repeat(22))).rejects.toMatchObject(notFound);
});

test("an outcome can be resolved after its conversation's history is gone", async () => {
  const { chat, client, id, outcome, outcomeWorkflow } = await setUpUnknownOutcome({ isOneTurn: true });
  await client.temporal.workflowService.deleteWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: id },
  });
  await waitUntil(() =>
    chat.info().then(
      () => false,
      () => true,
    ),
  );
  await chat.resolveOutcome(outcome.id, { status: 'not_applied', by });
  expect(await outcomeWorkflow.result()).toMatchObject({ status: 'not_applied', by });
});

test('a resolution that is sent to the outcome workflow reaches the open conversation', async () => {
  const { chat, outcome, outcomeWorkflow } = await setUpUnknownOutcome();
  await outcomeWorkflow.executeUpdate('resolve', { args: [{ id: outcome.id, status: 'not_applied', by }] });
  await waitUntil(async () => (await chat.status()).unknownOutcomes.length === 0);
});

test('deleting a conversation erases its outcome workflows', async () => {
  const { chat, outcomeWorkflow } = await setUpUnknownOutcome();
  await chat.delete();
  await expect(outcomeWorkflow.describe()).rejects.toThrow(/not found/);
});

test('none of 105 unknown outcomes is dropped', async () => {
  const calls = Array.from({ length: 105 }, (_, orderId) => call('refund', { orderId }));
  const { chat } = await setUp(callThenReport(...calls), { tools: [createLostWrite().refund] });
  const result = await runTurn(chat, 'Refund all');
  expect((await chat.status()).unknownOutcomes).toHaveLength(105);
  expect(result.unknownOutcomes).toHaveLength(105);
});
