import type { Context, Info } from '@temporalio/activity';
import { isBlobStoreError } from '../core/errors';
import { getSafeMessage } from '../core/redaction';
import type { TaskInput } from '../core/tasks';
import type { BlobStore } from '../storage/blob-store';
import { ConversationObjects } from '../storage/conversation-objects';
import { ExternalBlobStore } from '../storage/external-blob-store';
import { LogReader } from '../storage/log-reader';
import { createUnavailableError, type ObjectStore } from '../storage/object-store';
import { SegmentBlobStore } from '../storage/segment-blob-store';
import { createFailure } from './failures';
import { getWorkflowExecution } from './workflow-execution';

/** Half of the time that a tool's activity has for storing a result. */
const TOOL_OUTPUT_WRITE_TIMEOUT_MS = 10_000;

/** By `info`, which the `Context` that `runUntilShutdown` derives has in common with the original. */
const objectStores = new WeakMap<Info, ObjectStore | undefined>();

/** Call it before the activity runs. Code that runs as a tool has only the activity's context. */
export function attachObjectStore(activity: Context, objectStore: ObjectStore | undefined): void {
  objectStores.set(activity.info, objectStore);
}

export function createBlobStore(activity: Context): BlobStore {
  return new ExternalBlobStore(activity.client, activity.info.taskQueue, objectStores.get(activity.info));
}

/** For small records on which all processes must agree, whatever their `blobUrl`. */
export function createSegmentStore({ client, info }: Context): BlobStore {
  return new SegmentBlobStore(client, info.taskQueue);
}

/**
 * For the output of a tool that has run, which exists only in memory and cannot outlast an outage.
 * After the object store's first failure, it writes to segment workflows.
 */
export function createToolOutputStore(activity: Context): BlobStore {
  const [blobStore, objectStore] = [createBlobStore(activity), objectStores.get(activity.info)];
  if (!objectStore) return blobStore;
  let hasFailed = false;
  const writeBlob = async <Result>(write: (store: BlobStore) => Promise<Result>): Promise<Result> => {
    if (hasFailed) return write(createSegmentStore(activity));
    const timeout = Promise.withResolvers<never>();
    using _timer = setTimeout(
      () => timeout.reject(createUnavailableError(objectStore.url, 'a write timed out')),
      TOOL_OUTPUT_WRITE_TIMEOUT_MS,
    );
    try {
      return await Promise.race([write(blobStore), timeout.promise]);
    } catch (error) {
      if (!isBlobStoreError(error)) throw error;
      activity.log.warn("Storing a tool's output in Temporal", { error: getSafeMessage(error) });
      hasFailed = true;
      return writeBlob(write);
    }
  };
  return {
    put: (...args) => writeBlob((store) => store.put(...args)),
    addReference: (...args) => writeBlob((store) => store.addReference(...args)),
    get: (id) => blobStore.get(id),
    isNotFoundError: (error) => blobStore.isNotFoundError(error),
  };
}

/** Reads the entries by query, so that history does not record them again. */
export async function archiveLogPage(
  { id, from, to }: TaskInput<'archive'>,
  { activity }: { activity: Context },
): Promise<void> {
  const { workflowId, runId } = getWorkflowExecution(activity);
  const blobStore = createBlobStore(activity);
  const entries = await new LogReader(activity.client, blobStore, workflowId, { runId }).readEntries(
    from,
    to,
  );
  await blobStore.put(id, entries, workflowId).catch(throwRetryableFailure);
}

export async function sweepObjects(
  { conversationId, scope }: TaskInput<'sweep'>,
  { activity }: { activity: Context },
): Promise<void> {
  const objects = new ConversationObjects(activity.client, objectStores.get(activity.info), conversationId);
  const sweeper = await objects.findSweeper();
  // A late attempt must not delete the objects of a later sweeper.
  if (!sweeper?.isExpiring) return;
  try {
    if (scope === 'generation') return await objects.deleteGeneration(sweeper.generation);
    await objects.checkStore(sweeper);
    await objects.deleteContent(sweeper);
  } catch (error) {
    throwRetryableFailure(error);
  }
}

/** The activity's own retry policy applies, and the workflow does not reschedule it. */
function throwRetryableFailure(error: unknown): never {
  throw createFailure({ type: 'internal', message: getSafeMessage(error) });
}
