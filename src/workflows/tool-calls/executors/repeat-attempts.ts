import { isCancellation, sleep } from '@temporalio/workflow';
import { createNotStarted } from '../../../core/tool-result';
import { getBackoffMs } from '../../backoff';
import type { ToolCall } from '../../state';
import { isRetryable, type Attempt } from '../outcome';

/**
 * Temporal reports only the last attempt of an activity, and an earlier one may have had an effect.
 * So each attempt is an activity of its own, and this returns them all. `mayRetry` can veto a retry.
 */
export async function repeatAttempts(
  { plan: { retry, effect } }: ToolCall,
  runAttempt: (earlierAttemptCount: number) => Promise<Attempt>,
  mayRetry: (attempt: Attempt) => boolean,
): Promise<Attempt[]> {
  const attempts: Attempt[] = [];
  for (;;) {
    const attempt = await runAttempt(attempts.length);
    attempts.push(attempt);
    if (!isRetryable(effect, attempt) || attempts.length >= retry.maximumAttempts || !mayRetry(attempt))
      return attempts;
    try {
      await sleep(getBackoffMs(retry, attempts.length));
    } catch (error) {
      if (!isCancellation(error)) throw error;
      return [...attempts, { type: 'returned', result: createNotStarted('the turn was stopped.') }];
    }
  }
}
