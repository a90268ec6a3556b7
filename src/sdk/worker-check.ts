import type { temporal } from '@temporalio/proto';
import type { Client } from '@temporalio/client';
import { EncryptionKeyError, findUnusableKeyId } from '../core/encryption';
import { isPerdureError, PerdureError } from '../core/errors';
import { findEncryptionCodec } from '../temporal/encryption/data-converter';
import { findKeyMismatch } from '../temporal/encryption/worker-keys';
import { retry } from '../temporal/retry';
import { getElapsedMs, toEpochMs } from '../temporal/timestamps';

const WORKER_TIMEOUT_MS = 3_000;
const WORKER_POLL_INTERVAL_MS = 100;
/** A live worker renews its poll every minute. */
const MAX_POLLER_AGE_MS = 75_000;
const KEY_ERROR_TIMEOUT_MS = 1_000;
/** Few events follow a failed workflow task, because history does not record its retries. */
const RECENT_EVENT_COUNT = 20;

/** Rejects unless a worker with compatible encryption keys polls `taskQueue` within `WORKER_TIMEOUT_MS`. */
export function waitForWorker(client: Client, taskQueue: string): Promise<void> {
  const deadline = Date.now() + WORKER_TIMEOUT_MS;
  // The last check starts after the deadline: a response that a blocked event loop has delayed is out of date.
  let isLastCheck = false;
  const check = (): Promise<void> => {
    isLastCheck = Date.now() >= deadline;
    return checkPollers(client, taskQueue);
  };
  return retry(check, {
    getDelayMs: (error) => (isPerdureError(error) && !isLastCheck ? WORKER_POLL_INTERVAL_MS : undefined),
  });
}

/** Rejects if the client has no keys, and the worker that polled `taskQueue` last encrypts. */
export async function rejectClearWrite(client: Client, taskQueue: string): Promise<void> {
  if (findEncryptionCodec(client.options.loadedDataConverter)) return;
  const [keyError] = await listPollerKeyErrors(client, taskQueue, Infinity);
  if (keyError) throw keyError;
}

/** For each recent poller, latest first: the mismatch between its keys and the client's, if any. */
export async function listPollerKeyErrors(
  client: Client,
  taskQueue: string,
  maxAgeMs = MAX_POLLER_AGE_MS,
): Promise<(EncryptionKeyError | undefined)[]> {
  const { loadedDataConverter } = client.options;
  return (await listRecentPollers(client, taskQueue, { maxAgeMs }))
    .sort((first, second) => toEpochMs(second.lastAccessTime) - toEpochMs(first.lastAccessTime))
    .map(({ identity }) => findKeyMismatch(findEncryptionCodec(loadedDataConverter), identity ?? ''));
}

export async function listRecentPollers(
  client: Client,
  taskQueue: string,
  { type, maxAgeMs = MAX_POLLER_AGE_MS }: { type?: temporal.api.enums.v1.TaskQueueType; maxAgeMs?: number },
): Promise<temporal.api.taskqueue.v1.IPollerInfo[]> {
  const { pollers } = await client.workflowService.describeTaskQueue({
    namespace: client.options.namespace,
    taskQueue: { name: taskQueue },
    taskQueueType: type,
  });
  return pollers.filter(({ lastAccessTime }) => getElapsedMs(lastAccessTime) < maxAgeMs);
}

async function checkPollers(client: Client, taskQueue: string): Promise<void> {
  const keyErrors = await listPollerKeyErrors(client, taskQueue);
  if (keyErrors.includes(undefined)) return;
  throw (
    keyErrors[0] ??
    new PerdureError(
      'no_worker',
      `No worker is polling task queue "${taskQueue}". Start one with "perdure worker <module>", or check PERDURE_TASK_QUEUE.`,
    )
  );
}

/** The error of the latest workflow task, if it failed because the worker lacks an encryption key. Never rejects. */
export async function findWorkerKeyError(
  client: Client,
  workflowId: string,
): Promise<EncryptionKeyError | undefined> {
  const response = await client
    .withDeadline(Date.now() + KEY_ERROR_TIMEOUT_MS, async () =>
      client.workflowService.getWorkflowExecutionHistoryReverse({
        namespace: client.options.namespace,
        execution: { workflowId },
        maximumPageSize: RECENT_EVENT_COUNT,
      }),
    )
    .catch(() => undefined);
  const latestTask = response?.history?.events?.find(
    (event) => event.workflowTaskFailedEventAttributes ?? event.workflowTaskCompletedEventAttributes,
  );
  const keyId = findUnusableKeyId(latestTask?.workflowTaskFailedEventAttributes?.failure?.message);
  return keyId === undefined ? undefined : new EncryptionKeyError(keyId, 'A worker');
}
