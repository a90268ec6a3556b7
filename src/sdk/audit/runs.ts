// Reads what only a conversation's runs know, as far as retention keeps them.
import { WorkflowNotFoundError } from '@temporalio/client';
import { status as GrpcStatus } from '@grpc/grpc-js';
import { listAncestorIds } from '../../core/ids';
import type { Entry } from '../../core/log';
import type { StartInput } from '../../core/wire';
import { LogReader } from '../../storage/log-reader';
import { getGrpcCode } from '../../temporal/errors';
import { decodePayloadAtIndex } from '../../temporal/payloads';
import type { ClientTransport } from '../transport';

/** Sets the `time` that release 0.1.0 did not store. The replay of the run that appended an entry computes it. */
export async function addMissingTimes(
  transport: ClientTransport,
  id: string,
  entries: Entry[],
): Promise<void> {
  const firstMissingIndex = entries.findIndex(({ time }) => time === undefined);
  if (firstMissingIndex < 0) return;
  for await (const runId of listRunIds(transport, id)) {
    const reader = new LogReader(transport.temporal, transport.blobStore, id, { runId });
    const run = await reader.query('entryTimes').catch(ignoreNotFoundError);
    if (!run) return;
    for (const [offset, entry] of entries.slice(run.from, run.from + run.times.length).entries())
      entry.time ??= run.times[offset];
    if (run.from <= firstMissingIndex) return;
  }
}

/** Oldest first. It reads histories, since Temporal's lists may lag. */
export async function listSubagentIds(
  transport: ClientTransport,
  id: string,
  entries: readonly Entry[],
): Promise<string[]> {
  if (!entries.some(mayOfferSubagent)) return [];
  const idsByRun: string[][] = [];
  for await (const runId of listRunIds(transport, id)) {
    const history = await transport.temporal.workflow
      .getHandle(id, runId)
      .fetchHistory()
      .catch(ignoreNotFoundError);
    const childIds = (history?.events ?? []).flatMap(
      (event) => event.childWorkflowExecutionStartedEventAttributes?.workflowExecution?.workflowId ?? [],
    );
    idsByRun.push(childIds.filter((childId) => listAncestorIds(childId)[0] === id));
  }
  return idsByRun.reverse().flat();
}

/** The only argument of a subagent's tool is `message`. */
function mayOfferSubagent(entry: Entry): boolean {
  return (
    entry.type === 'prompt' &&
    entry.prompt.tools.some(
      ({ inputSchema }) => Object.keys(inputSchema.properties ?? {}).join() === 'message',
    )
  );
}

/** Newest first, through continue-as-new and the retries of a one-turn run. */
async function* listRunIds(transport: ClientTransport, workflowId: string): AsyncGenerator<string> {
  const { workflowService, options } = transport.temporal;
  let runId: string | undefined = (await transport.describeWorkflow(workflowId)).runId;
  while (runId) {
    const execution: { workflowId: string; runId: string } = { workflowId, runId };
    const response = await workflowService
      .getWorkflowExecutionHistory({ namespace: options.namespace, execution, maximumPageSize: 1 })
      .catch(ignoreNotFoundError);
    const start = response?.history?.events?.[0]?.workflowExecutionStartedEventAttributes;
    if (!start) return;
    yield runId;
    const context = { type: 'workflow', namespace: options.namespace, workflowId } as const;
    runId =
      start.continuedExecutionRunId ||
      (
        await decodePayloadAtIndex<StartInput | undefined>(
          options.loadedDataConverter,
          0,
          start.input?.payloads,
          context,
        )
      )?.retry?.runId;
  }
}

function ignoreNotFoundError(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError || getGrpcCode(error) === GrpcStatus.NOT_FOUND) return undefined;
  throw error;
}
