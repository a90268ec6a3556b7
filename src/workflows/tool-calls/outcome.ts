// The only place that maps the attempts of a call to its result. Pure.
import type { KnownOutcome } from '../../core/outcomes';
import type {
  HookedFailure,
  HookFields,
  ReconciledOutcome,
  ToolCallPolicy,
  ToolOutcome,
} from '../../core/tasks';
import {
  createNotStarted,
  createOutcomeUnknown,
  createToolFailure,
  hadEffect,
  type Deferral,
  type ToolResult,
} from '../../core/tool-result';

/** How one attempt ended, as its executor observed it. */
export type Attempt =
  /** The tool returned a value or threw a `ToolError`, or the call was rejected before `run`. */
  | { type: 'returned'; result: ToolOutcome }
  /** The tool reported that this attempt had no effect, and requested a retry. */
  | { type: 'retry-requested'; result: HookedFailure }
  /** The tool threw or timed out, or its worker was lost or shut down. */
  | { type: 'crashed'; result: HookedFailure }
  /** The turn was stopped. */
  | { type: 'cancelled' }
  /** `reconcile` or a late result established the outcome of the earlier attempts. */
  | { type: 'resolved'; outcome: ReconciledOutcome };

type Effect = ToolCallPolicy['effect'];

/** `attempts` is in order, and not empty. */
export function getCallResult(effect: Effect, attempts: readonly Attempt[]): ToolOutcome {
  const last = attempts.at(-1) as Attempt;
  if (last.type === 'resolved') return toResolvedResult(last.outcome);
  if (last.type === 'returned' && hadEffect(last.result)) return last.result;
  const stopped = 'The turn was stopped before the call finished.';
  if (effect === 'read')
    return last.type === 'cancelled' ? createToolFailure('interrupted', stopped, true) : last.result;

  // An attempt that may have had its effect makes the outcome unknown, whatever later attempts report.
  const crash = attempts.findLast((attempt) => attempt.type === 'crashed');
  if (last.type === 'cancelled') {
    // A write that has started always reports its result, so a cancelled one had not started.
    return effect === 'write' && !crash
      ? createNotStarted('the turn was stopped.')
      : createOutcomeUnknown(stopped);
  }
  if (!crash) return last.result;
  const later =
    last === crash || last.result.success ? '' : ` A later attempt failed: ${last.result.error.message}`;
  return createOutcomeUnknown(crash.result.error.message + later);
}

/** The error of the first `GuardrailError` that a hook threw during `attempts`. */
export function findRefusal(attempts: readonly Attempt[]): HookFields['refusal'] {
  return attempts
    .map((attempt) => {
      if (attempt.type === 'resolved') return attempt.outcome.refusal;
      return attempt.type === 'cancelled' ? undefined : attempt.result.refusal;
    })
    .find(Boolean);
}

export function getDeferral(attempts: readonly Attempt[]): Deferral | undefined {
  const last = attempts.at(-1);
  return last?.type === 'returned' ? last.result.deferral : undefined;
}

/** A callback that arrived while the tool was running decides the result, unless the tool returned one itself. */
export function applyEarlyCompletion(attempts: Attempt[], completion: Attempt | undefined): Attempt[] {
  const last = attempts.at(-1);
  if (!completion || last === completion || (last?.type === 'returned' && hadEffect(last.result)))
    return attempts;
  if (last?.type === 'resolved' && completion.type === 'returned' && !completion.result.success)
    return attempts;
  // The callback reports the outcome that a crashed attempt could not.
  return [...(last?.type === 'crashed' ? attempts.slice(0, -1) : attempts), completion];
}

/** A write is retried only if the tool reports that the attempt had no effect. */
export function isRetryable(effect: Effect, { type }: Attempt): boolean {
  return type === 'retry-requested' || (type === 'crashed' && effect !== 'write');
}

function toResolvedResult(outcome: KnownOutcome): ToolResult {
  if (outcome.status === 'applied') return { success: true, data: outcome.data ?? null };
  const message =
    'The call was interrupted, and a check found that it had no effect. Call it again if the action is still wanted.';
  return createToolFailure('not_applied', message, true);
}
