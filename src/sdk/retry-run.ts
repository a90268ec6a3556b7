import { PerdureError } from '../core/errors';
import { ORIGIN_MEMO, RETRY_SOURCE_MEMO, SUMMARY_MEMO, type ConversationSummary } from '../core/status';
import { CONVERSATION_WORKFLOW, type StartInput } from '../core/wire';
import { createConversationClosedError } from '../temporal/errors';
import { isWorkflowClosed } from './conversation-info';
import { retryTransientErrors } from './outage-retry';
import type { ClientTransport } from './transport';
import { waitForFinalResult } from './turn';

/** A one-turn run closes when its turn fails. This starts a run with the same id that continues the turn. */
export async function startRetryRun(
  transport: ClientTransport,
  id: string,
  { requestId, stream }: { requestId: string; stream?: boolean },
): Promise<void> {
  const reader = transport.createLogReader(id);
  const locateTurn = (): Promise<number | null> =>
    retryTransientErrors(transport, id, () => reader.query('locate', { requestId }));
  const { runId, status, memo, raw, taskQueue, priority, typedSearchAttributes } =
    await transport.describeWorkflow(id);
  // A retry that failed before it had restored the state, as on a worker of release 0.1.0, has no state of its own.
  const unrestoredSourceId =
    status.name === 'FAILED' ? (memo?.[RETRY_SOURCE_MEMO] as string | undefined) : undefined;
  const sourceRunId = unrestoredSourceId ?? runId;
  if (!unrestoredSourceId && (await locateTurn()) !== null) return;
  if (!isWorkflowClosed({ status })) throw createBusyError();
  const summary = memo?.[SUMMARY_MEMO] as ConversationSummary;
  if (summary.rejected)
    throw new PerdureError(
      'nothing_to_retry',
      `The start of conversation "${id}" was rejected, so it has no turn to continue. Start it again.`,
    );
  const result = await waitForFinalResult(transport, id);
  if (result && result.status !== 'failed')
    throw new PerdureError(
      'nothing_to_retry',
      `The last turn ended as "${result.status}", and only a failed turn can be retried.`,
    );
  if (status.name !== 'FAILED') throw createConversationClosedError(id);

  const input: StartInput = { agent: summary.agent, retry: { runId: sourceRunId, requestId }, stream };
  const isStarted = await transport.tryStartWorkflow(id, CONVERSATION_WORKFLOW, {
    workflowId: id,
    taskQueue,
    args: [input],
    priority,
    typedSearchAttributes: typedSearchAttributes.getAll().filter(({ key }) => key.name.startsWith('Perdure')),
    memo: {
      [ORIGIN_MEMO]: raw.workflowExecutionInfo?.firstRunId,
      ...memo,
      [RETRY_SOURCE_MEMO]: sourceRunId,
      [SUMMARY_MEMO]: { ...summary, lastTurnStatus: undefined, lastTurnEndedAt: undefined },
    },
    workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY',
  });
  // The query is answered once the new run has restored the state, and accepts commands.
  if ((await locateTurn()) === null && !isStarted) throw createBusyError();
}

function createBusyError(): PerdureError {
  return new PerdureError('busy', 'Another retry of this turn has started. Wait for its result.');
}
