import type { WorkflowExecutionInfo, WorkflowExecutionStatusName } from '@temporalio/client';
import { STARTED_AT_MEMO, SUMMARY_MEMO, type ConversationSummary } from '../core/status';
import type { TurnStatus } from '../core/turn-result';

/** Why a listed conversation could not be read. `code` is an `ErrorCode`, or `unreadable`. */
export interface ReadError {
  code: string;
  message: string;
}

export interface ConversationInfo extends ConversationSummary {
  id: string;
  /** ISO 8601. For a one-turn run that was retried, the start of the retry. */
  startedAt: string;
  closedAt?: string;
  /** Only in a list: the summary cannot be decoded, so the other fields have only what Temporal stores in clear. */
  error?: ReadError;
}

interface WorkflowInfo extends Pick<
  WorkflowExecutionInfo,
  'workflowId' | 'memo' | 'startTime' | 'closeTime'
> {
  status: { name: WorkflowExecutionStatusName };
}

const OPEN_STATUSES: WorkflowExecutionStatusName[] = ['RUNNING', 'PAUSED', 'CONTINUED_AS_NEW'];

/** The memo of a one-turn run lacks `lastTurnStatus` if the turn completed, or if release 0.1.0 wrote it. */
const ONE_TURN_STATUSES: Partial<Record<WorkflowExecutionStatusName, TurnStatus>> = {
  COMPLETED: 'completed',
  FAILED: 'failed',
  CANCELLED: 'stopped',
};

export function isWorkflowClosed({ status }: Pick<WorkflowInfo, 'status'>): boolean {
  return !OPEN_STATUSES.includes(status.name);
}

export function toConversationInfo({
  workflowId,
  memo,
  status,
  startTime,
  closeTime,
}: WorkflowInfo): ConversationInfo {
  // A workflow that was started without this client has no summary before its first workflow task.
  const defaultSummary: ConversationSummary = {
    agent: '',
    state: 'running',
    pendingApprovals: 0,
    unknownOutcomes: 0,
  };
  const summary = (memo?.[SUMMARY_MEMO] as ConversationSummary | undefined) ?? defaultSummary;
  const startedAt = (memo?.[STARTED_AT_MEMO] as string | undefined) ?? startTime.toISOString();
  const info = { id: workflowId, ...summary, startedAt };
  if (!isWorkflowClosed({ status })) return info;
  const { modelRetry, ...closedInfo } = info;
  const closedAt = closeTime?.toISOString();
  // Only a conversation of many turns stores the state `closed`.
  const lastTurnStatus = summary.state === 'closed' ? undefined : ONE_TURN_STATUSES[status.name];
  const lastTurn = lastTurnStatus && { lastTurnStatus, lastTurnEndedAt: closedAt };
  return { ...lastTurn, ...closedInfo, state: 'closed', pendingApprovals: 0, closedAt };
}
