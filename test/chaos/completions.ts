// What the carrier and the callers share when they complete a pending call.
import type { Completion, CompletionReceipt } from '../../src/core/pending-calls';
import { retryTransientErrors } from '../support/retry-transient-errors';

export interface CompletionRecord {
  source: string;
  /** The call's idempotency key. */
  key: string;
  isError: boolean;
  /** `accepted`, `duplicate`, or the code of the rejection. */
  response: string;
}

/** `not_found`: the worker was killed or disconnected before it had stored the token's target. */
const EXPECTED_REJECTIONS = ['call_not_pending', 'not_found'];

/** `status` is the backend's response. Both kinds of completion hold `key`, which identifies them in a log. */
export const createCompletion = (key: string, status: string): Completion =>
  status === 'applied' || status === 'crash' ? { data: key } : { error: { type: 'declined', message: key } };

export async function sendCompletion(
  source: string,
  key: string,
  completion: Completion,
  send: () => Promise<CompletionReceipt>,
): Promise<CompletionRecord> {
  const response = await retryTransientErrors(send).then(
    ({ duplicate }) => (duplicate ? 'duplicate' : 'accepted'),
    (error) => {
      if (!EXPECTED_REJECTIONS.includes(error.code)) throw error;
      return error.code;
    },
  );
  return { source, key, isError: completion.error !== undefined, response };
}
