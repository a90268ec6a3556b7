import { getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import type { Decision, PendingApproval, UnknownOutcome } from '../core/approvals';
import type { Resolution } from '../core/outcomes';
import type { CallEnding, PendingCall } from '../core/pending-calls';
import type { ToolCallPolicy } from '../core/tasks';
import type { ToolFailure } from '../core/tool-result';
import type { ModelRetry } from '../core/turn-result';
import type { Conversation } from './conversation';
import type { Claim } from './state';
import type { Attempt } from './tool-calls/outcome';

/** The signal between a conversation and its subagents. It lets the root conversation list all inbox items. */
export const RELAY_SIGNAL = 'perdure.relay';

/** The fields of a call's policy that depend on its arguments. */
export type AmendedPolicy = Pick<ToolCallPolicy, 'fingerprint' | 'action' | 'input' | 'executor'>;

/** How a pending call ends. */
export interface Delivery {
  outcome: CallEnding;
  completion: Attempt;
  by?: string;
  requestId?: string;
}

export interface ClaimRelease {
  id: string;
  /** Present if the call had its effect. */
  result?: string;
  /** `reconcile` found no effect, so a late result can still arrive. */
  isNotApplied?: true;
}

export type RelayEvent =
  /** `agent` is absent if release 0.1.0 sent the event. */
  | { type: 'requested'; approval: PendingApproval; agent?: string; hookOwners?: string[] }
  | { type: 'decided'; id: string; decision: Decision; policy?: AmendedPolicy }
  | { type: 'deferred'; call: PendingCall; agent: string; hookOwners?: string[]; hasResultHook?: true }
  | { type: 'delivered'; id: string; delivery: Delivery }
  | { type: 'unknown'; action: string; outcome: UnknownOutcome }
  | { type: 'resolved'; resolution: Resolution }
  /** Without `modelRetry`, the wait has ended. */
  | { type: 'model-retry'; modelRetry?: ModelRetry }
  // These go directly between the root and a subagent at any depth.
  | { type: 'claim'; claim: Claim }
  | { type: 'claim-reply'; id: string; rejection?: ToolFailure }
  | ({ type: 'release' } & ClaimRelease)
  /** The sender's child has closed. */
  | { type: 'child-closed'; childId: string };

/** The run does not end before the signal is delivered. A receiver that has ended is ignored. */
export function relayEvent(
  conversation: Conversation,
  receiverId: string | undefined,
  event: RelayEvent,
): void {
  if (receiverId === undefined) return;
  conversation.runDetachedTask(() =>
    getExternalWorkflowHandle(receiverId)
      .signal(RELAY_SIGNAL, event, workflowInfo().workflowId)
      .catch(() => undefined),
  );
}
