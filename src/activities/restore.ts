import { WorkflowNotFoundError } from '@temporalio/common';
import { PerdureError } from '../core/errors';
import { getOutcomeWorkflowId, getSegmentIdPrefix } from '../core/ids';
import { countJsonBytes, LIMITS } from '../core/limits';
import type { RestoreResult } from '../core/tasks';
import type { BlobStore } from '../storage/blob-store';
import { storeLogPages } from '../storage/log-copy';
import { LogReader } from '../storage/log-reader';
import { readResolution } from '../storage/outcomes';
import { createBlobStore, createSegmentStore } from './blob-store';
import type { TaskContext } from './context';
import { getWorkflowExecution } from './workflow-execution';

/** Copies the state of the failed run `runId`, which retention may remove. A large log is archived. */
export async function restoreFailedRun(
  task: { runId: string },
  { activity }: TaskContext,
): Promise<RestoreResult> {
  const { workflowId, runId: ownRunId } = getWorkflowExecution(activity);
  const blobStore = createBlobStore(activity);
  const runId = await claimLatestRun(createSegmentStore(activity), workflowId, task.runId, ownRunId);
  const reader = new LogReader(activity.client, blobStore, workflowId, { runId });
  const snapshot = await reader.query('retrySnapshot').catch((error: unknown) => {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  });
  if (!snapshot)
    throw new PerdureError(
      'nothing_to_retry',
      `Conversation "${workflowId}" has no run "${runId}" whose turn failed.`,
    );
  const { state, stateBytes, segments, logLength, outcomeIds } = snapshot;
  const found = await Promise.all(
    outcomeIds.map((id) => readResolution(activity.client, getOutcomeWorkflowId(workflowId, id))),
  );
  const resolutions = found.filter((resolution) => resolution !== undefined);

  const maxTailBytes = LIMITS.pageBytes - stateBytes - countJsonBytes(resolutions);
  const pages = reader.readPages(segments.at(-1)?.to ?? 0, logLength);
  return {
    state,
    resolutions,
    ...(await storeLogPages(blobStore, workflowId, pages, { segments, maxTailBytes })),
  };
}

/**
 * Each run has at most one successor, whose id is stored under the run's. If `runId` has been retried
 * already, its state lacks the calls of that retry, so the newest successor is restored in its place.
 */
async function claimLatestRun(
  blobStore: BlobStore,
  workflowId: string,
  runId: string,
  ownRunId: string,
): Promise<string> {
  const blobId = getSegmentIdPrefix(workflowId) + runId;
  await blobStore.put(blobId, ownRunId, workflowId);
  const successorId = await blobStore.get<string>(blobId);
  return successorId === ownRunId ? runId : claimLatestRun(blobStore, workflowId, successorId, ownRunId);
}
