import type { RetryPolicy } from '../core/definition';

/** The wait after `attemptCount` failed attempts, as Temporal computes it. */
export function getBackoffMs(retry: RetryPolicy, attemptCount: number): number {
  const { initialInterval, maximumInterval, backoffCoefficient = 2 } = applyRetryDefaults(retry);
  return Math.min(initialInterval * backoffCoefficient ** (attemptCount - 1), maximumInterval);
}

export function applyRetryDefaults(
  retry: RetryPolicy,
): RetryPolicy & { initialInterval: number; maximumInterval: number } {
  const initialInterval = retry.initialInterval ?? Math.min(1_000, retry.maximumInterval ?? Infinity);
  return {
    ...retry,
    initialInterval,
    maximumInterval: retry.maximumInterval ?? Math.max(60_000, initialInterval),
  };
}
