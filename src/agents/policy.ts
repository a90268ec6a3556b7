import { DEFAULT_PENDING_TIMEOUT } from './defer';
import type { BudgetLimits } from '../core/budget';
import type { AttemptPolicy, Settings } from '../core/definition';
import { parseDuration, type Duration, type RetryOptions } from '../core/duration';
import type { SharedBudget } from '../core/shared-budget';
import type { Model } from '../providers/contract';
import type { Budget, Limits } from './agent';
import { BUDGET_SCHEMA } from './options';
import { checkSettings } from './schema';
import type { Tool } from './tool';

const MAX_ATTEMPT_MS = 20 * 24 * 3_600_000;

export function checkPositiveInteger(name: string, value: number, max = 1_000_000_000): number {
  if (!Number.isInteger(value) || value < 1 || value > max) {
    throw new Error(`${name} must be a whole number from 1 to ${max}.`);
  }
  return value;
}

export function getToolAttemptPolicy(tool: Pick<Tool, 'timeout' | 'retry' | 'executor'>): AttemptPolicy {
  // The timeout of a client tool is the deadline for its result.
  if (tool.executor === 'client' || tool.executor === 'question')
    return {
      timeoutMs: parseDuration('timeout', tool.timeout ?? DEFAULT_PENDING_TIMEOUT),
      retry: { maximumAttempts: 1 },
    };
  return createAttemptPolicy(tool.timeout ?? 30_000, tool.retry, 3);
}

export function getModelAttemptPolicy({ settings }: Model): AttemptPolicy {
  return createAttemptPolicy(settings.timeout ?? 600_000, settings.retry, 5);
}

/** How long transient provider errors are retried. Undefined if only `maximumAttempts` limits that. */
export function getOutageDurationMs({ settings }: Model): number | undefined {
  const { maximumAttempts, maximumDuration } = settings.retry ?? {};
  if (maximumDuration !== undefined) return parseDuration('retry.maximumDuration', maximumDuration);
  return maximumAttempts === undefined ? 3_600_000 : undefined;
}

function createAttemptPolicy(
  timeout: Duration,
  options: RetryOptions | undefined,
  defaultAttempts: number,
): AttemptPolicy {
  const {
    maximumAttempts = defaultAttempts,
    initialInterval,
    maximumInterval,
    backoffCoefficient,
  } = options ?? {};
  const retry = {
    maximumAttempts: checkPositiveInteger('retry.maximumAttempts', maximumAttempts),
    initialInterval:
      initialInterval === undefined ? undefined : parseDuration('retry.initialInterval', initialInterval),
    maximumInterval:
      maximumInterval === undefined ? undefined : parseDuration('retry.maximumInterval', maximumInterval),
    backoffCoefficient,
  };
  if (backoffCoefficient !== undefined && !(backoffCoefficient >= 1 && backoffCoefficient <= 100)) {
    throw new Error('retry.backoffCoefficient must be a number from 1 to 100.');
  }
  if ((retry.initialInterval ?? 0) > (retry.maximumInterval ?? Infinity)) {
    throw new Error('retry.maximumInterval must be at least retry.initialInterval.');
  }
  return { timeoutMs: parseDuration('timeout', timeout, MAX_ATTEMPT_MS), retry };
}

export function getApprovalTimeoutMs({ approval }: Pick<Tool, 'approval'>): number {
  return parseDuration(
    'approval.timeout',
    (typeof approval === 'object' ? approval.timeout : undefined) ?? '7 days',
  );
}

export function getPlanLifetimeMs(expiresIn: Duration | undefined): number {
  return parseDuration('expiresIn', expiresIn ?? '24h');
}

export function parseBudget(budget: Budget): Settings['budget'] {
  checkSettings('the budget', BUDGET_SCHEMA, budget);
  const { turn, conversation, shared } = budget;
  return {
    turn: turn && parseBudgetLimits(turn),
    conversation: conversation && parseBudgetLimits(conversation),
    shared: shared && [parseSharedBudget(shared)],
  };
}

function parseSharedBudget({ key, period, ...limits }: SharedBudget): SharedBudget {
  const { tokens, cost } = parseBudgetLimits(limits);
  if ((tokens ?? cost) === undefined)
    throw new Error('budget.shared needs a limit. Set its tokens, its cost or both.');
  return { key, period, tokens, cost };
}

function parseBudgetLimits({ tokens, cost, toolCalls, time }: Limits): BudgetLimits {
  for (const [name, amount = 0] of Object.entries({ tokens, cost, toolCalls })) {
    if (!Number.isFinite(amount) || amount < 0)
      throw new Error(`A budget's ${name} must be a non-negative number.`);
  }
  return {
    tokens,
    cost,
    toolCalls,
    timeMs: time === undefined ? undefined : parseDuration("A budget's time", time),
  };
}
