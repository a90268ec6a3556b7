import { Semaphore, withTimeout } from 'async-mutex';
import { z } from 'zod';
import { parseExactJson } from '../../core/exact-json';
import { LIMITS } from '../../core/limits';
import { isPerdureError, type Completion, type CompletionReceipt, type PerdureClient } from '../../sdk';
import { readCallbackTarget } from '../../storage/callbacks';
import { SegmentBlobStore } from '../../storage/segment-blob-store';
import { Problem } from '../problem';
import type { RouteDescription } from '../route';
import { completionBody, completionReplies } from '../schemas';

const MAX_CONCURRENT_LOOKUPS = 4;
const LOOKUP_QUEUE_TIMEOUT_MS = 5_000;

/** The token in its path is the only credential, so it is not in `ROUTES` and has no `Caller`. */
export const CALLBACK_ROUTE = {
  name: 'completeCallback',
  method: 'post',
  path: '/v1/callbacks/{token}',
  summary: 'Complete a deferred call by its callback token',
  params: z.object({ token: z.string().describe('The `callbackToken` that the tool got') }),
  body: completionBody,
  // Leaves room for the enclosing object.
  bodyBytes: LIMITS.resolutionBytes + 4_096,
  replies: completionReplies,
} satisfies RouteDescription;

export function createUnknownTokenProblem(): Problem {
  return new Problem('not_found', 'No call has this callback token. Send the token unchanged.');
}

/**
 * Returns a check of whether a token is stored, which costs one read from Temporal. It resolves to false after
 * any error or timeout too, because the sender then gets 429 and retries.
 */
export function createTokenLookup(client: PerdureClient): (token: string) => Promise<boolean> {
  const semaphore = withTimeout(new Semaphore(MAX_CONCURRENT_LOOKUPS), LOOKUP_QUEUE_TIMEOUT_MS);
  return (token) =>
    semaphore
      // A read needs no task queue.
      .runExclusive(() => readCallbackTarget(new SegmentBlobStore(client.temporal, ''), token))
      .then(
        () => true,
        () => false,
      );
}

export async function completeCallback(
  client: PerdureClient,
  token: string,
  bodyText: string,
): Promise<CompletionReceipt> {
  try {
    const { duplicate } = await client.completeCallback(
      token,
      parseExactJson(bodyText, String) as Completion,
    );
    return { duplicate };
  } catch (error) {
    if (!isPerdureError(error)) throw error;
    if (error.code === 'not_found') throw createUnknownTokenProblem();
    if (error.code !== 'call_not_pending') throw error;
    throw new Problem(
      'call_not_pending',
      'The call no longer waits for a result: it has expired, was withdrawn or has ended.',
    );
  }
}
