// Decides whether and when a step is tried again after a provider outage. Pure.
import type { Settings } from '../core/definition';
import { getBackoffMs } from './backoff';
import type { ModelFailure, ModelRetryState } from './state';

/** At least one of `failures` has `outage`. */
export class OutageError extends Error {
  constructor(readonly failures: ModelFailure[]) {
    super('Every model is unavailable.');
  }
}

/** Returns undefined if no model may be retried. `random` is from 0 to 1, and `now` is epoch milliseconds. */
export function planModelRetry(
  previous: ModelRetryState | undefined,
  failures: readonly ModelFailure[],
  models: Settings['models'],
  { now, random }: { now: number; random: number },
): ModelRetryState | undefined {
  const attempt = (previous?.attempt ?? 0) + 1;
  const failingMs = failures.reduce(
    (sum, { outage }) => sum + (outage?.elapsedMs ?? 0),
    previous?.failingMs ?? 0,
  );
  const limits: ModelRetryState['models'] = models.map(
    ({ retry }, index) =>
      previous?.models[index] ?? { remainingAttempts: retry.maximumAttempts, notBefore: 0 },
  );
  const candidates = failures.flatMap((failure) => {
    const { modelIndex, outage, code, message } = failure;
    const remainingAttempts = limits[modelIndex]!.remainingAttempts - (outage?.countedAttempts ?? 1);
    const retryAfterMs = outage?.retryAfterMs ?? 0;
    limits[modelIndex] = { remainingAttempts, notBefore: now + retryAfterMs, failure };
    const remainingMs = (outage?.maximumDurationMs ?? Infinity) - failingMs;
    if (!outage || remainingAttempts <= 0 || remainingMs <= retryAfterMs) return [];
    // The jitter spreads out conversations that failed at the same time.
    const backoffMs = getBackoffMs(models[modelIndex]!.retry, attempt) * (1 - random / 2);
    const delayMs = Math.ceil(Math.min(Math.max(backoffMs, retryAfterMs * (1 + random / 4)), remainingMs));
    return [{ code, message, delayMs }];
  });
  const [next] = candidates.toSorted((first, second) => first.delayMs - second.delayMs);
  if (!next) return undefined;
  return {
    code: next.code,
    message: next.message,
    attempt,
    nextAttemptAt: new Date(now + next.delayMs).toISOString(),
    // Only planned waits and attempts count, so time without a worker does not.
    failingMs: failingMs + next.delayMs,
    models: limits,
  };
}
