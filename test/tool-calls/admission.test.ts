import fc from 'fast-check';
import { LIMITS } from '../../src/core/limits';
import { decideAdmission } from '../../src/workflows/tool-calls/admission';
import { createApproval, createCall, createState, deepFreeze, getErrorType, NOW } from './fixtures';

/** Frozen inputs make any mutation throw. */
const decide = (state, call, context) =>
  decideAdmission(deepFreeze(state), state.turn, deepFreeze(call), {
    now: NOW,
    isClaimed: () => false,
    hasEffectGuard: () => true,
    ...context,
  });
const gate = { timeoutMs: 60_000 };
const plan = { id: 'plan-1', tool: 'refund', data: { amount: 5 }, turn: 1, expiresAt: NOW + 1_000 };
const usesPlan = 'plan-1';
const blocked = [{ action: 'refund-1', turn: 1 }];
const noToolCalls = { budget: { turn: { toolCalls: 0 } } };

test('a call that no check rejects is queued unchanged', () => {
  expect(decide(createState(), createCall())).toEqual({ type: 'queue', call: createCall() });
});

test.each([
  ['the budget is exhausted', { settings: noToolCalls }, {}, 'not_started'],
  ['its action has an unknown outcome', { blocked }, {}, 'duplicate_call'],
  ['its action awaits approval in the background', { background: [createCall()] }, {}, 'duplicate_call'],
  ['its action is queued for a later turn', { inbox: [{ call: createCall() }] }, {}, 'duplicate_call'],
  [
    'its action has succeeded in this turn',
    { ledger: { successes: [{ action: 'refund-1' }] } },
    {},
    'duplicate_call',
  ],
  ['it is repeatable, and has an unknown outcome', { blocked }, { repeatable: true }, 'duplicate_call'],
  ['too many outcomes are unknown', { unknownOutcomes: Array(LIMITS.unknownOutcomes) }, {}, 'not_started'],
  ['its plan is unknown', {}, { usesPlan }, 'plan_unavailable'],
  ['its plan is in use', { plans: [{ ...plan, taken: true }] }, { usesPlan }, 'plan_unavailable'],
  ['its plan has expired', { plans: [{ ...plan, expiresAt: NOW }] }, { usesPlan }, 'plan_unavailable'],
  ["its plan is another tool's", { plans: [{ ...plan, tool: 'other' }] }, { usesPlan }, 'plan_unavailable'],
  ['the user has not seen its plan', { plans: [plan] }, { usesPlan }, 'confirmation_required'],
  ['it needs approval in a closing conversation', { closing: true }, { gate }, 'not_started'],
])('a call is rejected if %s', (_, stateFields, policy, errorType) => {
  expect(getErrorType(decide(createState(stateFields), createCall(policy)).result)).toBe(errorType);
});

test("a subagent's claim rejects the same action", () => {
  expect(decide(createState(), createCall(), { isClaimed: () => true }).type).toBe('reject');
});

test('a repeated success is admitted while a history of release 0.1.0 replays', () => {
  const state = createState({ ledger: { successes: [{ action: 'refund-1' }] } });
  expect(decide(state, createCall(), { hasEffectGuard: () => false }).type).toBe('queue');
});

test('a budget rejection names the exhausted limit', () => {
  expect(decide(createState({ settings: noToolCalls }), createCall()).exhaustedLimit).toBe('toolCalls');
});

test('a gated call is rejected when the limit of open approvals is reached', () => {
  const createOpenCalls = (length) =>
    Array.from({ length }, (_, index) => createCall({ action: `${index}` }, { approval: createApproval() }));
  const getType = (count) =>
    decide(createState({ background: createOpenCalls(count) }), createCall({ gate })).type;
  expect([getType(LIMITS.openApprovals - 1), getType(LIMITS.openApprovals)]).toEqual(['suspend', 'reject']);
});

test('a gated commit shows its plan as the preview, and expires with the plan', () => {
  expect(decide(createState({ plans: [plan] }), createCall({ usesPlan, gate }))).toMatchObject({
    type: 'suspend',
    call: { planned: plan.data },
    approval: { id: 'key-1', preview: '{"amount":5}', expiresAt: new Date(plan.expiresAt).toISOString() },
  });
});

test('a background approval needs an open conversation and a call that is small enough to keep', () => {
  const isBackground = (stateFields, callFields) =>
    decide(createState(stateFields), createCall({ gate: { ...gate, background: true } }, callFields)).approval
      .background;
  expect(isBackground()).toBe(true);
  expect(isBackground({ keepOpen: false })).toBeUndefined();
  expect(isBackground({}, { arguments: 'x'.repeat(LIMITS.heldBytes) })).toBeUndefined();
});

test('a call is admitted exactly when no check forbids it, and a gated call is never queued', async () => {
  const flagNames = [
    'overBudget',
    'isBlocked',
    'isPending',
    'isGated',
    'closing',
    'needsPlan',
    'hasPlan',
    'isSeen',
  ];
  const flags = fc.record(Object.fromEntries(flagNames.map((name) => [name, fc.boolean()])));
  const decisionTypes = new Set();
  const property = fc.property(flags, (given) => {
    const state = createState(
      {
        settings: given.overBudget ? noToolCalls : {},
        blocked: given.isBlocked ? blocked : [],
        plans: given.hasPlan ? [plan] : [],
        seenByUser: given.isSeen ? 1 : 0,
        closing: given.closing,
      },
      { calls: given.isPending ? [createCall()] : [] },
    );
    const { type } = decide(
      state,
      createCall({ ...(given.isGated && { gate }), ...(given.needsPlan && { usesPlan }) }),
    );
    const isForbidden =
      given.overBudget ||
      given.isBlocked ||
      given.isPending ||
      (given.isGated && given.closing) ||
      (given.needsPlan && !(given.hasPlan && (given.isGated || given.isSeen)));
    expect(type).toBe(isForbidden ? 'reject' : given.isGated ? 'suspend' : 'queue');
    decisionTypes.add(type);
  });
  await fc.assert(property, { seed: 10, numRuns: 1_000 });
  expect(decisionTypes.size).toBe(3);
});
