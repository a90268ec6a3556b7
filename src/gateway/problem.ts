import { HTTPException } from 'hono/http-exception';
import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { isPerdureError } from '../core/errors';

/** The HTTP status and default `detail` of each problem code. */
const PROBLEMS = {
  invalid_input: [400, 'The request is not valid.'],
  invalid_context: [400, 'The agent does not accept this context.'],
  invalid_history: [400, 'The history is not valid.'],
  unauthenticated: [401, 'Send a valid credential, as "Authorization: Bearer …".'],
  not_allowed: [403, 'This credential lacks the right to do that.'],
  foreign_origin: [403, 'Pages of this origin may not call the gateway. Add it to "origins".'],
  foreign_host: [403, 'Without authentication, the gateway accepts only a loopback Host header.'],
  not_found: [404, 'There is no such route, conversation, turn, step or unknown outcome.'],
  unknown_agent: [404, 'No agent of that name is exposed.'],
  id_conflict: [409, 'This Idempotency-Key was used for another request. Use a new one.'],
  wrong_agent: [409, 'This conversation is with another agent. Use another conversation id.'],
  closed: [409, 'This conversation has ended. Use another conversation id.'],
  busy: [409, 'A turn is running. Send again when it has ended.'],
  message_dropped: [409, 'A rewind has dropped this message. Reload the conversation.'],
  segment_missing: [410, 'A part of the conversation is no longer stored.'],
  call_not_pending: [409, 'The call is unknown, or no longer waits for a result.'],
  nothing_to_retry: [409, 'The last turn did not fail, so there is nothing to retry.'],
  approval_not_pending: [409, 'The approval is unknown, already decided or expired.'],
  too_large: [413, 'The request is too large.'],
  unsupported_media_type: [415, 'Send JSON, with "Content-Type: application/json".'],
  queue_full: [429, 'The message queue of this conversation is full. Send again when a turn has ended.'],
  rate_limited: [429, 'Too many requests. Try again after the time in Retry-After.'],
  too_many_streams: [429, 'Too many streams and waiting requests are open. Close one, or try again.'],
  too_many_uploads: [
    429,
    'Too many large requests are in progress. Try again after the time in Retry-After.',
  ],
  internal: [500, 'The gateway failed. Its log has the cause.'],
  encryption_key: [503, 'An encryption key is missing or wrong. The log names it.'],
  blob_store_unavailable: [503, 'The blob store cannot be reached. Try again.'],
  blob_store_misconfigured: [503, 'The blob store setting is missing or wrong. The log names it.'],
  no_worker: [503, 'No worker is available. Try again.'],
  server_unreachable: [503, 'Temporal cannot be reached. Try again.'],
  reconnect: [503, 'The gateway closed this connection. The turn is still running: reconnect.'],
} as const;

export type ProblemCode = keyof typeof PROBLEMS;

/** Messages with other codes contain workflow ids, task queues and addresses, and are not sent to callers. */
const PUBLIC_MESSAGE_CODES = ['invalid_input', 'too_large', 'not_allowed'];

export const problemSchema = z.object({
  title: z.string(),
  status: z.int(),
  code: z.enum(Object.keys(PROBLEMS)),
  detail: z.string(),
});

/** An error response in the RFC 9457 format. Its message is sent to the caller. */
export class Problem extends Error {
  readonly status: number;

  constructor(
    readonly code: ProblemCode,
    detail: string = PROBLEMS[code][1],
    private readonly retryAfterSeconds = 1,
  ) {
    super(detail);
    this.status = PROBLEMS[code][0];
  }

  toJSON(): z.infer<typeof problemSchema> {
    const { status, code, message } = this;
    return { title: STATUS_CODES[status]!, status, code, detail: message };
  }

  toResponse(): Response {
    const { status } = this;
    const headers = new Headers({ 'content-type': 'application/problem+json' });
    if (status === 401) headers.set('www-authenticate', 'Bearer');
    if (status === 429 || status === 503) headers.set('retry-after', String(this.retryAfterSeconds));
    return new Response(JSON.stringify(this), { status, headers });
  }
}

/** Converts `error` to a `Problem` that is safe to send. Passes the original of a 5xx error to `onError`. */
export function toProblem(error: unknown, onError: (error: unknown) => void): Problem {
  if (error instanceof Problem) return error;
  const problem = classifyError(error);
  if (problem.status >= 500) onError(error);
  return problem;
}

function classifyError(error: unknown): Problem {
  if (error instanceof HTTPException && error.status === 415) return new Problem('unsupported_media_type');
  if (error instanceof HTTPException && error.status === 400)
    return new Problem('invalid_input', error.message);
  if (!isPerdureError(error)) return new Problem('internal');
  if (error.code === 'wrong_owner') return new Problem('not_found');
  if (!(error.code in PROBLEMS)) return new Problem('internal');
  return new Problem(
    error.code as ProblemCode,
    PUBLIC_MESSAGE_CODES.includes(error.code) ? error.message : undefined,
  );
}
