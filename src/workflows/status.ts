import { setCurrentDetails } from '@temporalio/workflow';
import type { PendingApproval } from '../core/approvals';
import { getOwner } from '../core/owner';
import type { PendingCall } from '../core/pending-calls';
import type { ConversationState, ConversationStatus } from '../core/status';
import type { ModelRetry } from '../core/turn-result';
import type { Conversation } from './conversation';
import { formatDetails } from './details';
import { publishSummary } from './memo';
import { listReminders } from './reminders';
import type { State } from './state';
import { listPendingApprovals } from './tool-calls/approvals';
import { listPendingCalls } from './tool-calls/completions';
import { listExternalCalls } from './tool-calls/executors/external';

export function getStatus(conversation: Conversation): ConversationStatus {
  const { state } = conversation;
  const { agent, turn, usage, unknownOutcomes, refusedSignal } = state;
  const approvals = listPendingApprovals(conversation);
  const pendingCalls = listPendingCalls(conversation);
  return {
    agent,
    ...getOwner(state.context),
    state: getState(state, approvals, pendingCalls),
    activeAgent: state.activeAgent,
    paused: state.paused,
    turn: turn && { id: turn.id, iterations: turn.iterations },
    maxIterations: state.settings?.maxIterations,
    queued: state.inbox.map((request) => request.id),
    usage,
    approvals,
    pendingCalls,
    reminders: listReminders(state),
    externalCalls: listExternalCalls(conversation),
    unknownOutcomes,
    refusedSignal,
    lastTurnStatus: turn ? undefined : state.ledger?.lastTurn?.status,
    modelRetry: getModelRetry(conversation),
  };
}

function getState(
  state: State,
  approvals: PendingApproval[],
  pendingCalls: PendingCall[],
): ConversationState {
  if (!state.turn && state.closing) return 'closed';
  if (state.paused) return 'paused';
  if (!state.turn) return 'idle';
  if (approvals.some(({ background }) => !background)) return 'awaiting_approval';
  return pendingCalls.some(({ background }) => !background) ? 'awaiting_completion' : 'running';
}

/** The turn's own wait, or else that of a subagent. */
export function getModelRetry({ state, children }: Conversation): ModelRetry | undefined {
  if (!state.turn?.retry) return [...children.values()].find((child) => child.modelRetry)?.modelRetry;
  const { failingMs, models, ...modelRetry } = state.turn.retry;
  return modelRetry;
}

/** Shows the status in the UI and in lists. */
export function publishStatus(conversation: Conversation): void {
  const status = getStatus(conversation);
  setCurrentDetails(formatDetails(status));
  publishSummary(conversation.state, status);
}
