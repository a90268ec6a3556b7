// The memo and search attributes, from which lists and the inbox are read without a worker.
import { upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { PendingApproval } from '../core/approvals';
import { toSearchAttributes } from '../core/search-attributes';
import {
  APPROVAL_MEMO_PREFIX,
  RECORDED_OUTCOMES_MEMO,
  SUMMARY_MEMO,
  summarizeApproval,
  type ConversationStatus,
  type ConversationSummary,
} from '../core/status';
import { hasDetailedMemo } from './patches';
import type { State } from './state';

/** A change in one of these fields causes an upsert in release 0.1.0's histories too. */
const BASIC_FIELDS = [
  'agent',
  'tenant',
  'user',
  'state',
  'pendingApprovals',
  'unknownOutcomes',
  'rejected',
] as const;

/** Only a change adds a history event. */
export function publishSummary(state: State, status: ConversationStatus): void {
  const { agent, tenant, user, modelRetry, lastTurnStatus } = status;
  const { keepOpen, rejected, settings } = state;
  const summary: ConversationSummary = {
    agent,
    tenant,
    user,
    state: status.state,
    pendingApprovals: status.approvals.length,
    unknownOutcomes: status.unknownOutcomes.length,
    rejected,
    modelRetry,
    // The workflow status shows that a one-turn run has closed or completed, which saves an event.
    lastTurnStatus: !keepOpen && lastTurnStatus === 'completed' ? undefined : lastTurnStatus,
  };
  if (summary.lastTurnStatus) summary.lastTurnEndedAt = new Date(state.idleSince).toISOString();
  const listed = !keepOpen && status.state === 'closed' ? { ...summary, state: 'running' } : summary;
  const { memo = {}, searchAttributes } = workflowInfo();
  const published = (memo[SUMMARY_MEMO] ?? {}) as Partial<ConversationSummary>;
  const approvalChanges = state.parent ? [] : getApprovalChanges(memo, status.approvals);
  const recordedOutcomeCount = state.blocked.filter((block) => block.id).length;
  const publishedOutcomeCount = memo[RECORDED_OUTCOMES_MEMO] ?? 0;
  const hasDetailChange =
    approvalChanges.length > 0 ||
    publishedOutcomeCount !== recordedOutcomeCount ||
    published.lastTurnStatus !== listed.lastTurnStatus ||
    published.modelRetry?.nextAttemptAt !== modelRetry?.nextAttemptAt;
  if (
    BASIC_FIELDS.some((field) => published[field] !== listed[field]) ||
    (hasDetailChange && hasDetailedMemo())
  ) {
    upsertMemo({
      [SUMMARY_MEMO]: listed,
      ...Object.fromEntries(approvalChanges),
      ...(publishedOutcomeCount !== recordedOutcomeCount && {
        [RECORDED_OUTCOMES_MEMO]: recordedOutcomeCount,
      }),
    });
  }

  if (!settings?.searchable) return;
  const changed = Object.entries(toSearchAttributes(summary, keepOpen)).filter(
    ([name, [value]]) => searchAttributes[name]?.[0] !== value,
  );
  if (changed.length > 0) upsertSearchAttributes(Object.fromEntries(changed));
}

/** Each approval has a memo key of its own, so an upsert stores only those that changed. Null removes a key. */
function getApprovalChanges(
  memo: Record<string, unknown>,
  approvals: PendingApproval[],
): [string, unknown][] {
  const pending = new Map(approvals.map((approval) => [APPROVAL_MEMO_PREFIX + approval.id, approval]));
  const removed = Object.keys(memo).filter(
    (key) => key.startsWith(APPROVAL_MEMO_PREFIX) && !pending.has(key),
  );
  const added = [...pending].filter(([key]) => !(key in memo));
  return [
    ...removed.map((key): [string, unknown] => [key, null]),
    ...added.map(([key, approval]): [string, unknown] => [key, summarizeApproval(approval)]),
  ];
}
