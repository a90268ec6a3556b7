import type { PendingApproval, UnknownOutcome } from './approvals';
import type { UserMessage } from './messages';
import type { Owner } from './owner';
import type { ExternalCall, PendingCall, Reminder } from './pending-calls';
import { truncateText } from './text';
import type { ModelRetry, TurnStatus } from './turn-result';
import type { Usage } from './usage';

export const CONVERSATION_STATES = [
  'running',
  'awaiting_approval',
  'awaiting_completion',
  'paused',
  'idle',
  'closed',
] as const;
export type ConversationState = (typeof CONVERSATION_STATES)[number];

/** Stored in the memo, so that lists need neither a worker nor search attributes. */
export interface ConversationSummary extends Owner {
  agent: string;
  state: ConversationState;
  pendingApprovals: number;
  unknownOutcomes: number;
  /** The start was refused, and nothing ran. */
  rejected?: true;
  /** Absent before the first turn has ended, and while a turn is running. */
  lastTurnStatus?: TurnStatus;
  /** ISO 8601. Present with `lastTurnStatus`. */
  lastTurnEndedAt?: string;
  /** Present while the turn, or one of its subagents, waits out a provider error. */
  modelRetry?: ModelRetry;
}

export const SUMMARY_MEMO = 'perdure';
/** Followed by an approval's id: the memo key of its `ApprovalSummary`. Release 0.1.0 stored none. */
export const APPROVAL_MEMO_PREFIX = 'perdureApproval.';
/** The memo key of the number of unknown outcomes that have an outcome workflow. Absent means 0. */
export const RECORDED_OUTCOMES_MEMO = 'perdureRecordedOutcomes';
/** In a run that retries a failed one: the memo key of the id of the conversation's first run. */
export const ORIGIN_MEMO = 'perdureOrigin';
/** Until such a run has restored its state: the memo key of the id of the run that it retries. */
export const RETRY_SOURCE_MEMO = 'perdureRetrySource';
/** After continue-as-new: the memo key of the first run's start time, as ISO 8601. */
export const STARTED_AT_MEMO = 'perdureStartedAt';

const MAX_SUMMARY_CHARS = 500;

export interface ApprovalSummary extends PendingApproval {
  /** `arguments` or `preview` is cut to 500 characters. The conversation's status has them in full. */
  truncated?: true;
}

export function summarizeApproval(approval: PendingApproval): ApprovalSummary {
  const { arguments: argumentsText, preview } = approval;
  if (Math.max(argumentsText.length, preview?.length ?? 0) <= MAX_SUMMARY_CHARS) return approval;
  return {
    ...approval,
    arguments: truncateText(argumentsText, MAX_SUMMARY_CHARS),
    preview: preview && truncateText(preview, MAX_SUMMARY_CHARS),
    truncated: true,
  };
}

/** A message that waits for its turn. */
export interface QueuedMessage extends Pick<UserMessage, 'text' | 'files' | 'author' | 'by'> {
  requestId: string;
}

export interface ConversationStatus
  extends Owner, Pick<ConversationSummary, 'lastTurnStatus' | 'modelRetry'> {
  agent: string;
  state: ConversationState;
  turn?: { id: string; iterations: number };
  maxIterations?: number;
  /** Request ids that wait for their turn. */
  queued: string[];
  usage: Usage;
  /** Present after a handoff: the agent that answers now. `agent` stays the first one. */
  activeAgent?: string;
  paused?: { by: string; at: string };
  pendingCalls: PendingCall[];
  reminders: Reminder[];
  externalCalls: ExternalCall[];
  approvals: PendingApproval[];
  unknownOutcomes: UnknownOutcome[];
  /** A signal has no reply, so the latest refusal of one shows here. */
  refusedSignal?: string;
}
