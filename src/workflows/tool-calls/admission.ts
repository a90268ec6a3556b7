// Decides whether a call is rejected, queued or suspended. Pure: the scheduler applies the decision.
import type { BudgetDimension } from '../../core/budget';
import { countJsonBytes, LIMITS } from '../../core/limits';
import { createNotStarted, type ToolFailure } from '../../core/tool-result';
import { createBudgetOutcome, findExhaustedLimit, getRemainingBudget } from '../budget';
import { listOpenCalls, type State, type ToolCall, type Turn } from '../state';
import { rejectDuplicateCall, type GuardContext } from './deduplication';
import { bindPlan, getPlannedAction } from './plans';

/** `call` is the input call, bound to its recorded plan if it uses one. */
export type AdmissionDecision =
  | { type: 'reject'; result: ToolFailure; exhaustedLimit?: BudgetDimension }
  | { type: 'queue'; call: ToolCall }
  | { type: 'suspend'; call: ToolCall; approval: NonNullable<ToolCall['approval']> };

export interface AdmissionContext extends GuardContext {
  /** Epoch milliseconds. */
  now: number;
}

/** Checks the budget, duplicates, the plan and the approval, in that order. */
export function decideAdmission(
  state: State,
  turn: Turn,
  candidate: ToolCall,
  context: AdmissionContext,
): AdmissionDecision {
  const { now } = context;
  const exhaustedLimit = turn.overBudget ?? findExhaustedLimit(getRemainingBudget(state, turn));
  if (exhaustedLimit) {
    const result = createNotStarted(createBudgetOutcome(exhaustedLimit).error.message);
    return { type: 'reject', result, exhaustedLimit };
  }
  const plannedAction = getPlannedAction(state, candidate);
  const call =
    plannedAction && context.hasEffectGuard()
      ? { ...candidate, plan: { ...candidate.plan, action: plannedAction } }
      : candidate;
  const checked = rejectDuplicateCall(state, call.plan, context) ?? bindPlan(state, call, now);
  if ('error' in checked) return { type: 'reject', result: checked };
  return turn.stopping ? { type: 'queue', call: checked } : decideApproval(state, checked, now);
}

function decideApproval(state: State, call: ToolCall, now: number): AdmissionDecision {
  const { gate, ...policy } = call.plan;
  if (!gate) return { type: 'queue', call };
  const reject = (reason: string): AdmissionDecision => ({
    type: 'reject',
    result: createNotStarted(reason),
  });
  if (state.closing) return reject('it needs approval, and the conversation is closing.');
  const gatedCalls = listOpenCalls(state).filter((other) => other.approval);
  if (gatedCalls.length >= LIMITS.openApprovals)
    return reject('too many approvals are open. Wait for their decisions.');

  // The turn waits for the call if no later turn can report its result, or if it is too large to keep.
  const isBackground =
    gate.background &&
    state.keepOpen &&
    countJsonBytes([call, ...gatedCalls.filter((other) => other.approval?.background)]) <= LIMITS.heldBytes;
  return {
    type: 'suspend',
    call: { ...call, plan: policy },
    approval: {
      id: policy.key,
      callId: call.id,
      tool: call.tool,
      preview: gate.preview,
      roles: gate.roles,
      approver: gate.approver,
      background: isBackground || undefined,
      requestedAt: new Date(now).toISOString(),
      expiresAt: new Date(now + gate.timeoutMs).toISOString(),
    },
  };
}
