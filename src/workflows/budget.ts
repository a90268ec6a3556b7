import {
  BUDGET_DIMENSIONS,
  intersectBudgetLimits,
  mapBudgetLimits,
  type BudgetDimension,
  type BudgetLimits,
} from '../core/budget';
import type { SharedBudget } from '../core/shared-budget';
import type { TurnError, TurnOutcome } from '../core/turn-result';
import { addUsage, countTotalTokens } from '../core/usage';
import type { BudgetUsage, State, Turn } from './state';

const ERROR_CODE_SUFFIXES: Record<BudgetDimension, string> = {
  tokens: 'tokens',
  cost: 'cost',
  toolCalls: 'tool_calls',
  timeMs: 'time',
};

export function recordUsage(
  state: State,
  turn: Turn,
  { usage, toolCalls = 0, timeMs = 0 }: Partial<BudgetUsage>,
): void {
  for (const totals of [turn, state]) {
    if (usage) totals.usage = addUsage(totals.usage, usage);
    totals.toolCalls += toolCalls;
    totals.timeMs += timeMs;
  }
}

/** The active agent's limits, within those of the agents that handed the conversation to it. */
export function getBudget(
  state: State,
): Record<'turn' | 'conversation', BudgetLimits> & { shared?: SharedBudget[] } {
  const { settings, inheritedBudget } = state;
  const getLimits = (scope: 'turn' | 'conversation'): BudgetLimits =>
    intersectBudgetLimits(inheritedBudget?.[scope] ?? {}, settings?.budget?.[scope] ?? {});
  return {
    turn: getLimits('turn'),
    conversation: getLimits('conversation'),
    shared: getSharedBudgets(state),
  };
}

/** Those of the agents above a subagent, of those that handed off, and of the active agent. Undefined if none. */
export function getSharedBudgets({ settings, inheritedBudget, parent }: State): SharedBudget[] | undefined {
  const budgets = [parent?.sharedBudgets, inheritedBudget?.shared, settings?.budget?.shared].flatMap(
    (list) => list ?? [],
  );
  const distinct = new Map(budgets.map((budget) => [JSON.stringify(budget), budget]));
  return distinct.size > 0 ? [...distinct.values()] : undefined;
}

/** For each dimension, the minimum that the limits of the turn, the conversation and the parent leave. */
export function getRemainingBudget(state: State, turn: Turn): BudgetLimits {
  const budget = getBudget(state);
  const turnLimits = intersectBudgetLimits(budget.turn, state.parent?.allowance ?? {});
  return intersectBudgetLimits(
    subtractUsage(turnLimits, turn),
    subtractUsage(budget.conversation, getConversationUsage(state)),
  );
}

/** What counts against the conversation's budget: its own usage and, in a fork, that of its source. */
export function getConversationUsage({ usage, toolCalls, timeMs, inheritedUsage }: State): BudgetUsage {
  if (!inheritedUsage) return { usage, toolCalls, timeMs };
  return {
    usage: addUsage(usage, inheritedUsage.usage),
    toolCalls: toolCalls + inheritedUsage.toolCalls,
    timeMs: timeMs + inheritedUsage.timeMs,
  };
}

export function findExhaustedLimit(
  remaining: BudgetLimits,
  dimensions = BUDGET_DIMENSIONS,
): BudgetDimension | undefined {
  return dimensions.find((dimension) => (remaining[dimension] ?? 1) <= 0);
}

export function createBudgetOutcome(dimension: BudgetDimension): TurnOutcome & { error: TurnError } {
  const suffix = ERROR_CODE_SUFFIXES[dimension];
  const message = `The budget for ${suffix.replace('_', ' ')} does not cover the next call. Raise the agent's budget if the task needs more.`;
  return { status: 'budget_exceeded', error: { code: `budget_${suffix}`, message } };
}

function subtractUsage(limits: BudgetLimits, { usage, toolCalls, timeMs }: BudgetUsage): BudgetLimits {
  const used = { tokens: countTotalTokens(usage), cost: usage.cost ?? 0, toolCalls, timeMs };
  return mapBudgetLimits(limits, (amount, dimension) => amount - used[dimension]);
}
