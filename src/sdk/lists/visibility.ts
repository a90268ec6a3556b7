// Reads Temporal's visibility store. The SDK's own list has no page token, and fails as a whole if one memo cannot be decoded.
import type { Client, WorkflowExecutionStatusName } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { temporal, type google } from '@temporalio/proto';
import type { SearchAttributeName } from '../../core/search-attributes';
import { decodePayloadAtIndex } from '../../temporal/payloads';
import { toEpochMs } from '../../temporal/timestamps';

type RawExecution = temporal.api.workflow.v1.IWorkflowExecutionInfo;

/** A run's position in a listing: open runs first, then by close time and by start time, both descending. */
export interface Position {
  /** The token of the server's page that held the run, in base64. */
  pageToken: string;
  /** Descends through the listing. */
  sortKey: string;
  runId: string;
}

export interface Execution {
  workflowId: string;
  runId: string;
  type: string;
  taskQueue: string;
  status: { name: WorkflowExecutionStatusName };
  startTime: Date;
  closeTime?: Date;
  position: Position;
  raw: RawExecution;
}

const { WorkflowExecutionStatus } = temporal.api.enums.v1;
/** The server's default maximum. */
export const MAX_PAGE_SIZE = 1_000;

/** Yields the server's pages, beginning with the run at `from`, or with its successor if it no longer matches. */
export async function* scanExecutions(
  client: Client,
  query: string,
  { from, pageSize = MAX_PAGE_SIZE }: { from?: Position; pageSize?: number } = {},
): AsyncGenerator<Execution[]> {
  let pageToken = from?.pageToken ?? '';
  do {
    const response = await client.workflowService.listWorkflowExecutions({
      namespace: client.options.namespace,
      query,
      pageSize,
      nextPageToken: Buffer.from(pageToken, 'base64'),
    });
    const executions = response.executions.map((raw) => toExecution(raw, pageToken));
    yield from ? dropPreceding(executions, from) : executions;
    pageToken = Buffer.from(response.nextPageToken ?? []).toString('base64');
  } while (pageToken);
}

export async function listExecutions(client: Client, query: string): Promise<Execution[]> {
  return (await Array.fromAsync(scanExecutions(client, query))).flat();
}

/** The memo's fields that can be decoded, and the error of one that cannot. */
export async function decodeMemo(
  { options: { namespace, loadedDataConverter } }: Client,
  { workflowId, raw }: Execution,
): Promise<{ memo: Record<string, unknown>; error?: unknown }> {
  const context = { type: 'workflow', namespace, workflowId } as const;
  const memo: Record<string, unknown> = {};
  let error: unknown;
  for (const [key, payload] of Object.entries(raw.memo?.fields ?? {})) {
    try {
      memo[key] = await decodePayloadAtIndex(loadedDataConverter, 0, [payload], context);
    } catch (decodeError) {
      error = decodeError;
    }
  }
  return { memo, error };
}

/** Search attributes bypass every codec. */
export function getSearchAttribute<Value>({ raw }: Execution, name: SearchAttributeName): Value | undefined {
  const payload = raw.searchAttributes?.indexedFields?.[name];
  const value = payload && defaultPayloadConverter.fromPayload<Value | Value[] | null>(payload);
  return (Array.isArray(value) ? value[0] : value) ?? undefined;
}

/** Compares sort keys, not offsets, so that runs that enter or leave the listing shift nothing. */
function dropPreceding(executions: Execution[], from: Position): Execution[] {
  const fromIndex = executions.findIndex(({ runId }) => runId === from.runId);
  const isInPosition = executions[fromIndex]?.position.sortKey === from.sortKey;
  return isInPosition
    ? executions.slice(fromIndex)
    : executions.filter(({ position }) => position.sortKey <= from.sortKey);
}

function toExecution(raw: RawExecution, pageToken: string): Execution {
  const { execution, startTime, closeTime } = raw;
  const runId = execution!.runId!;
  const statusName =
    WorkflowExecutionStatus[raw.status!]?.replace('WORKFLOW_EXECUTION_STATUS_', '') ?? 'UNKNOWN';
  return {
    workflowId: execution!.workflowId!,
    runId,
    type: raw.type!.name!,
    taskQueue: raw.taskQueue!,
    status: { name: statusName.replace('CANCELED', 'CANCELLED') as WorkflowExecutionStatusName },
    startTime: new Date(toEpochMs(startTime)),
    closeTime: closeTime ? new Date(toEpochMs(closeTime)) : undefined,
    position: {
      pageToken,
      runId,
      sortKey: `${closeTime ? toSortKey(closeTime) : 'open'}/${toSortKey(startTime!)}`,
    },
    raw,
  };
}

function toSortKey({ seconds, nanos }: google.protobuf.ITimestamp): string {
  return String(Number(seconds)).padStart(11, '0') + String(nanos ?? 0).padStart(9, '0');
}
