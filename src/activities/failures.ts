import { ApplicationFailure, type ApplicationFailureOptions } from '@temporalio/common';
import type { Context } from '@temporalio/activity';
import { isPerdureError } from '../core/errors';
import { LOCAL_DECLINED, WORKER_SHUTDOWN } from '../core/tasks';
import { isModelError } from '../providers/contract';
import { getSafeMessage } from '../core/redaction';

const MAX_RETRY_AFTER_MS = 3_600_000;

/** With no stack and no cause, since both would be stored in history. */
export function createFailure(options: ApplicationFailureOptions): ApplicationFailure {
  return Object.assign(ApplicationFailure.create(options), { stack: '' });
}

/** The error to throw once `cancellationSignal` has aborted. It distinguishes a shutdown from a stop. */
export function createInterruptionError(activity: Context): Error {
  const { workerShutdown, cancelRequested } = activity.cancellationDetails ?? {};
  if (!workerShutdown || cancelRequested) return activity.cancellationSignal.reason as Error;
  return createFailure({
    type: WORKER_SHUTDOWN,
    message: 'The worker is shutting down.',
    nonRetryable: true,
    category: 'BENIGN',
  });
}

/** The error of a local activity that the workflow must schedule as an ordinary one. */
export function createDeclinedFailure(activity: Context, reason: string): ApplicationFailure {
  return createFailure({
    type: LOCAL_DECLINED,
    message: `The task runs as an ordinary activity, since ${reason}.`,
    nonRetryable: true,
    category: 'BENIGN',
    details: [activity.info.attempt - 1],
  });
}

/** Converts an error to a failure that is retryable only if another attempt could succeed. */
export function toFailure(error: unknown, activity: Context): unknown {
  if (error instanceof ApplicationFailure) return error;
  if (activity.cancellationSignal.aborted) return createInterruptionError(activity);
  const message = getSafeMessage(error);
  if (isPerdureError(error)) return createFailure({ type: error.code, message, nonRetryable: true });
  if (!isModelError(error)) return createFailure({ type: 'internal', message });
  const nextRetryDelay = error.retryAfterMs
    ? Math.min(Math.ceil(error.retryAfterMs), MAX_RETRY_AFTER_MS)
    : undefined;
  return createFailure({ type: error.code, message, nonRetryable: !error.retryable, nextRetryDelay });
}
