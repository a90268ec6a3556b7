import { status as GrpcStatus } from '@grpc/grpc-js';
import {
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  type Client,
  type WorkflowHandle,
} from '@temporalio/client';
import { SEGMENT_WORKFLOW } from '../core/wire';
import { getGrpcCode } from '../temporal/errors';
import { decodePayloadAtIndex } from '../temporal/payloads';
import { retry } from '../temporal/retry';
import type { BlobReference, BlobStore } from './blob-store';

/** A segment workflow's arguments are `[owner, content]`. */
const CONTENT_ARGUMENT_INDEX = 1;
/** A segment's start is its first reference. Its history counts the others as these signals, which it does not handle. */
const REFERENCE_SIGNAL = 'perdure.reference';
const RELEASE_SIGNAL = 'perdure.release';
const MAX_REFERENCE_RETRIES = 5;

/** Stores each blob as the input of a segment workflow, whose id is the blob's. Reads need no worker. */
export class SegmentBlobStore implements BlobStore {
  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
  ) {}

  async put(id: string, content: unknown, conversationId: string): Promise<void> {
    await this.startSegment(id, content, conversationId, 'USE_EXISTING');
  }

  async addReference(id: string, content: unknown, conversationId: string): Promise<BlobReference> {
    const startOrSignal = async (): Promise<WorkflowHandle> => {
      try {
        return await this.startSegment(id, content, conversationId, 'FAIL');
      } catch (error) {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
        const { runId } = await this.client.workflow.getHandle(id).describe();
        const run = this.client.workflow.getHandle(id, runId);
        await run.signal(REFERENCE_SIGNAL);
        if (!(await isReleased(run))) return run;
        await run.terminate('Its last reference was released.');
        throw error;
      }
    };
    const isRemovalRace = (error: unknown): boolean =>
      error instanceof WorkflowExecutionAlreadyStartedError ||
      error instanceof WorkflowNotFoundError ||
      this.isNotFoundError(error);
    const run = await retry(startOrSignal, {
      getDelayMs: (error, retryCount) =>
        isRemovalRace(error) && retryCount < MAX_REFERENCE_RETRIES ? 0 : undefined,
    });
    return { release: () => this.release(run) };
  }

  async get<Content>(id: string): Promise<Content> {
    const { namespace, loadedDataConverter } = this.client.options;
    const { history } = await this.client.workflowService.getWorkflowExecutionHistory({
      namespace,
      execution: { workflowId: id },
      maximumPageSize: 1,
    });
    const payloads = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads;
    return decodePayloadAtIndex<Content>(loadedDataConverter, CONTENT_ARGUMENT_INDEX, payloads, {
      type: 'workflow',
      namespace,
      workflowId: id,
    });
  }

  isNotFoundError(error: unknown): boolean {
    return getGrpcCode(error) === GrpcStatus.NOT_FOUND;
  }

  /** Returns a handle for this run only. */
  private async startSegment(
    id: string,
    content: unknown,
    conversationId: string,
    workflowIdConflictPolicy: 'USE_EXISTING' | 'FAIL',
  ): Promise<WorkflowHandle> {
    const { firstExecutionRunId } = await this.client.workflow.start(SEGMENT_WORKFLOW, {
      taskQueue: this.taskQueue,
      workflowId: id,
      workflowIdConflictPolicy,
      args: [{ conversationId }, content],
    });
    return this.client.workflow.getHandle(id, firstExecutionRunId);
  }

  private async release(run: WorkflowHandle): Promise<void> {
    await run.signal(RELEASE_SIGNAL);
    if (!(await isReleased(run))) return;
    const { runId } = await run.describe();
    // The run is not terminated first, because the server delays the deletion of a closed run.
    await this.client.workflowService.deleteWorkflowExecution({
      namespace: this.client.options.namespace,
      workflowExecution: { workflowId: run.workflowId, runId },
    });
  }
}

/** Whether the reference count has ever been 0. That is final: a later reference needs a new run. */
async function isReleased(run: WorkflowHandle): Promise<boolean> {
  let referenceCount = 1;
  for (const event of (await run.fetchHistory()).events ?? []) {
    const signalName = event.workflowExecutionSignaledEventAttributes?.signalName;
    if (signalName === REFERENCE_SIGNAL) referenceCount++;
    if (signalName === RELEASE_SIGNAL && --referenceCount === 0) return true;
  }
  return false;
}
