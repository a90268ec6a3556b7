import { status as GrpcStatus } from '@grpc/grpc-js';
import { Client, type WorkflowHandle } from '@temporalio/client';
import {
  defaultFailureConverter,
  defaultPayloadConverter,
  WorkflowNotFoundError,
  type LoadedDataConverter,
} from '@temporalio/common';
import { isPerdureError, PerdureError } from '../core/errors';
import { CONVERSATION_WORKFLOW } from '../core/wire';
import { SWEEPER_WORKFLOW } from '../core/blob-sweeper';
import { getSweeperId, isDescendant, listAncestorIds, parseSegmentOwnerId } from '../core/ids';
import { getGrpcCode, createConversationNotFoundError } from '../temporal/errors';
import { buildSupersetClause } from '../temporal/list-query';
import { retry } from '../temporal/retry';
import { ConversationObjects, type Sweeper } from './conversation-objects';
import type { ObjectStore } from './object-store';

/** By default, the server deletes a run no sooner than about a minute after it closed. */
const DELETION_TIMEOUT_MS = 180_000;
const DELETION_POLL_INTERVAL_MS = 200;

/** Workflow ids by run id. */
type Runs = Map<string, string>;

interface SweeperRecord {
  ownerId: string;
  objects: ConversationObjects;
  sweeper: Sweeper;
}

/** Decodes no memo, so that a conversation can be deleted even when its key is lost. */
const NON_DECODING_CONVERTER: LoadedDataConverter = {
  payloadConverter: {
    toPayload: (value) => defaultPayloadConverter.toPayload(value),
    fromPayload: () => undefined as never,
  },
  failureConverter: defaultFailureConverter,
  payloadCodecs: [],
};

export async function deleteConversation(
  { connection, options }: Client,
  id: string,
  objectStore?: ObjectStore,
): Promise<void> {
  const client = new Client({
    connection,
    namespace: options.namespace,
    dataConverter: NON_DECODING_CONVERTER,
  });
  const current = await client.workflow.getHandle(id).describe().catch(ignoreNotFoundError);
  if (current && current.type !== CONVERSATION_WORKFLOW) throw createConversationNotFoundError(id);

  const deletedRunIds = new Set<string>();
  const ownerIds = new Set([id]);
  /** Rejects if `objectStore` is unavailable, or is not the store that has the objects. */
  const findSweepers = async (): Promise<SweeperRecord[]> => {
    const records: SweeperRecord[] = [];
    for (const ownerId of ownerIds) {
      const objects = new ConversationObjects(client, objectStore, ownerId);
      const sweeper = await objects.findSweeper();
      if (sweeper?.isOpen) await objects.checkStore(sweeper);
      if (sweeper) records.push({ ownerId, objects, sweeper });
    }
    return records;
  };
  // Repeats until no new run is found, because a running conversation can start a child or continue as new.
  for (
    let runs = await findRuns(client, id, deletedRunIds, ownerIds);
    runs.size > 0;
    runs = await findRuns(client, id, deletedRunIds, ownerIds)
  ) {
    await findSweepers();
    await deleteRuns(client, id, runs);
    for (const runId of runs.keys()) deletedRunIds.add(runId);
  }
  // In this order, a deletion that fails at any step can be repeated.
  const sweeperRuns: Runs = new Map();
  for (const { ownerId, objects, sweeper } of await findSweepers()) {
    await objects.deleteContent(sweeper);
    await addRunsFromHistory(client, getSweeperId(ownerId), sweeperRuns);
  }
  await deleteRuns(client, id, sweeperRuns);
  await new ConversationObjects(client, objectStore, id).deleteAllObjects();
  if (deletedRunIds.size + sweeperRuns.size === 0) throw createConversationNotFoundError(id);
}

/**
 * Histories are consistent, but their chain ends at an expired run. Visibility finds the rest, but is eventually
 * consistent. Omits sweepers, and adds each subagent that may have one to `ownerIds`.
 */
async function findRuns(
  client: Client,
  id: string,
  deletedRunIds: Set<string>,
  ownerIds: Set<string>,
): Promise<Runs> {
  const runs: Runs = new Map();
  await addRunsFromHistory(client, id, runs);
  const candidateIds: string[] = [];
  const query = `${buildSupersetClause('WorkflowId', '=', id)} OR ${buildSupersetClause('WorkflowId', 'STARTS_WITH', `${id}/`)}`;
  for await (const { workflowId, runId, type } of client.workflow.list({ query })) {
    if (workflowId === id ? type === CONVERSATION_WORKFLOW : isDescendant(id, workflowId))
      runs.set(runId, workflowId);
    else if (type === SWEEPER_WORKFLOW) candidateIds.push(parseSegmentOwnerId(workflowId) ?? workflowId);
  }
  for (const candidateId of [...candidateIds, ...runs.values()])
    if (listAncestorIds(candidateId).includes(id)) ownerIds.add(candidateId);
  return new Map([...runs].filter(([runId]) => !deletedRunIds.has(runId)));
}

async function addRunsFromHistory(client: Client, workflowId: string, runs: Runs): Promise<void> {
  let runId = (await client.workflow.getHandle(workflowId).describe().catch(ignoreNotFoundError))?.runId;
  while (runId) {
    runs.set(runId, workflowId);
    const history = await client.workflow
      .getHandle(workflowId, runId)
      .fetchHistory()
      .catch(ignoreNotFoundError);
    for (const event of history?.events ?? []) {
      const child = event.startChildWorkflowExecutionInitiatedEventAttributes?.workflowId;
      // The workflow of a workflow tool is the user's own, and is cancelled when its parent ends.
      if (child && isDescendant(workflowId, child)) await addRunsFromHistory(client, child, runs);
    }
    runId =
      history?.events?.[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId ?? undefined;
  }
}

/** Deletes the current run first, which stops it. Then waits, because the server deletes asynchronously. */
async function deleteRuns(client: Client, id: string, runs: Runs): Promise<void> {
  const { namespace } = client.options;
  for (const [runId, workflowId] of runs) {
    await client.workflowService
      .deleteWorkflowExecution({ namespace, workflowExecution: { workflowId, runId } })
      .catch(ignoreNotFoundError);
  }
  const deadline = Date.now() + DELETION_TIMEOUT_MS;
  for (const [runId, workflowId] of runs) {
    await retry(() => checkRunDeleted(client.workflow.getHandle(workflowId, runId), id), {
      getDelayMs: (error) =>
        isPerdureError(error) && Date.now() <= deadline ? DELETION_POLL_INTERVAL_MS : undefined,
    });
  }
}

async function checkRunDeleted(run: WorkflowHandle, conversationId: string): Promise<void> {
  if (await run.describe().catch(ignoreNotFoundError)) {
    throw new PerdureError(
      'busy',
      `Temporal has not finished deleting conversation "${conversationId}". Delete it again later to confirm.`,
    );
  }
}

function ignoreNotFoundError(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError || getGrpcCode(error) === GrpcStatus.NOT_FOUND) return undefined;
  throw error;
}
