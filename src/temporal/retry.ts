import { setTimeout as delay } from 'node:timers/promises';

export interface RetryOptions {
  /** The delay before the next attempt, or `undefined` to rethrow `error`. It may throw another error instead. */
  getDelayMs(error: unknown, retryCount: number): number | undefined | Promise<number | undefined>;
  /** Aborts a delay. */
  signal?: AbortSignal;
}

/**
 * Calls `action` until it resolves or `getDelayMs` stops the retries. `retryCount` starts at 0.
 * p-retry and cockatiel are ES modules only, which a user's Jest cannot load without a flag.
 */
export async function retry<Result>(
  action: (retryCount: number) => Promise<Result>,
  options: RetryOptions,
): Promise<Result> {
  for (let retryCount = 0; ; retryCount++) {
    try {
      return await action(retryCount);
    } catch (error) {
      const delayMs = await options.getDelayMs(error, retryCount);
      if (delayMs === undefined) throw error;
      if (delayMs > 0) await delay(delayMs, undefined, { signal: options.signal });
    }
  }
}
