// The recorded plans of planned tools: a `plan` call records one, and a `commit` call uses it.
import { countJsonBytes, LIMITS } from '../../core/limits';
import type { ValidatedResult } from '../../core/tasks';
import {
  createToolFailure,
  mayHaveHadEffect,
  type ToolFailure,
  type ToolResult,
} from '../../core/tool-result';
import { getTurnNumber, type RecordedPlan, type State, type ToolCall } from '../state';

/** Stores the result of a `plan` call, and returns the result that the model gets in its place. */
export function recordPlan(
  state: State,
  call: ToolCall,
  { originalPlan, ...result }: ValidatedResult,
): ToolResult {
  const { makesPlan } = call.plan;
  if (!makesPlan || !result.success) return result;
  const expiresAt = Date.now() + makesPlan.lifetimeMs;
  state.plans = state.plans.filter((plan) => plan.expiresAt > Date.now());
  state.plans.push({
    id: call.id,
    tool: makesPlan.tool,
    ...(originalPlan === undefined ? { data: result.data } : { data: originalPlan, preview: result.data }),
    turn: getTurnNumber(state),
    expiresAt,
    action: makesPlan.action,
  });
  while (state.plans.length > 1 && countJsonBytes(state.plans) > LIMITS.heldBytes) state.plans.shift();
  return {
    success: true,
    data: { plan_id: call.id, preview: result.data, expires_at: new Date(expiresAt).toISOString() },
  };
}

/** Two plans from the same input are one action, so a new plan does not get past a block. Pure. */
export function getPlannedAction(state: State, call: ToolCall): string | undefined {
  return findPlan(state, call)?.action;
}

/** Returns a `commit` call with its plan's data, or its rejection. Returns any other call unchanged. Pure. */
export function bindPlan(state: State, call: ToolCall, now: number): ToolCall | ToolFailure {
  const { usesPlan, gate } = call.plan;
  if (usesPlan === undefined) return call;
  const plan = findPlan(state, call);
  if (!plan || plan.taken || plan.expiresAt <= now) {
    return createToolFailure(
      'plan_unavailable',
      'The call did not run: this plan is unknown, expired or already used. If the action is still wanted, make a new plan.',
    );
  }
  if (!gate && plan.turn > state.seenByUser) {
    return createToolFailure(
      'confirmation_required',
      'The call did not run: the user has not replied since this plan was made. Show the preview, ask, and end your turn.',
    );
  }
  const boundGate = gate && {
    ...gate,
    preview: JSON.stringify(plan.preview === undefined ? plan.data : plan.preview),
    timeoutMs: Math.min(gate.timeoutMs, plan.expiresAt - now),
  };
  return { ...call, plan: { ...call.plan, gate: boundGate }, planned: plan.data };
}

/** Keeps other calls from using the plan of an admitted `commit` call. */
export function reservePlan(state: State, call: ToolCall): void {
  const plan = findPlan(state, call);
  if (plan) plan.taken = true;
}

/** A plan can be used again only if its call certainly had no effect. */
export function releasePlan(state: State, call: ToolCall, result: ToolResult): void {
  const plan = findPlan(state, call);
  if (!plan) return;
  if (mayHaveHadEffect(result)) state.plans = state.plans.filter((other) => other !== plan);
  else delete plan.taken;
}

function findPlan(state: State, call: ToolCall): RecordedPlan | undefined {
  return state.plans.find(({ id, tool }) => id === call.plan.usesPlan && tool === call.tool);
}
