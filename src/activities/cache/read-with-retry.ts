import type { Context } from '@temporalio/activity';
import { ensureApplicationFailure } from '@temporalio/common';
import { EncryptionKeyError } from '../../core/encryption';
import { isBlobStoreError } from '../../core/errors';
import { isModelError } from '../../providers/contract';
import { LogReader, MissingSegmentError } from '../../storage/log-reader';
import { retry } from '../../temporal/retry';
import { createBlobStore } from '../blob-store';
import { createDeclinedFailure, toFailure } from '../failures';
import { getWorkflowExecution } from '../workflow-execution';

/** A frozen worker may never answer a query, so the first timeout is short. It doubles with each retry. */
const INITIAL_READ_TIMEOUT_MS = 2_000;
const MAX_READ_TIMEOUT_MS = 30_000;

/** Retries `read` until `activity` is cancelled, so that a failed read uses none of the model's attempts. */
export function readWithRetry<Value>(
  activity: Context,
  read: (reader: LogReader) => Promise<Value>,
): Promise<Value> {
  // A query would wait for the workflow task, which waits for this activity.
  if (activity.info.isLocal)
    return Promise.reject(createDeclinedFailure(activity, "its input is not in the worker's cache"));
  const { workflowId, runId } = getWorkflowExecution(activity);
  const { client, cancellationSignal: signal } = activity;
  const blobStore = createBlobStore(activity);
  return retry(
    (retryCount) =>
      read(new LogReader(client, blobStore, workflowId, { runId, timeoutMs: computeTimeoutMs(retryCount) })),
    {
      signal,
      getDelayMs(error, retryCount) {
        signal.throwIfAborted();
        if (isModelError(error) || error instanceof MissingSegmentError) return undefined;
        if (error instanceof EncryptionKeyError) throw ensureApplicationFailure(error);
        // The workflow waits and reschedules the task, so that no timeout of the model ends the wait.
        if (isBlobStoreError(error)) throw toFailure(error, activity);
        activity.log.warn('Could not read the conversation; trying again', { error: String(error) });
        return computeTimeoutMs(retryCount) / 10;
      },
    },
  );
}

function computeTimeoutMs(retryCount: number): number {
  return Math.min(INITIAL_READ_TIMEOUT_MS * 2 ** retryCount, MAX_READ_TIMEOUT_MS);
}
