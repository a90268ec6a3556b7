import type { Conversation } from './conversation';
import { hasLaterCompletion, hasModelRetries } from './patches';
import { relayEvent, type RelayEvent } from './relay';
import { publishStatus } from './status';
import { applyRelayedDecision, trackChildApproval } from './tool-calls/approvals';
import { abandonClaims, answerClaim, endClaim } from './tool-calls/claims';
import { trackChildCall } from './tool-calls/completions';
import { findSuspendedCall, resumePendingCall } from './tool-calls/suspensions';
import { addUnknownOutcome, receiveResolution } from './tool-calls/unknown-outcomes';

/** Ignores an event whose sender is not in this conversation's tree. */
export function handleRelayEvent(conversation: Conversation, event: RelayEvent, senderId: unknown): void {
  const { state, children, log } = conversation;
  if (typeof senderId !== 'string') return;
  const isDescendant = [...children.keys()].some((childId) => senderId.startsWith(childId));
  if (!isDescendant && senderId !== state.parent?.id && senderId !== state.parent?.rootId) return;
  switch (event.type) {
    case 'claim':
      return conversation.spawn(answerClaim(conversation, senderId, event.claim));
    case 'claim-reply':
      return void conversation.claimReplies.set(event.id, event.rejection);
    case 'release':
      return endClaim(conversation, event);
    case 'child-closed':
      abandonClaims(conversation, event.childId);
      break;
    case 'requested':
      trackChildApproval(conversation, senderId, event.approval, event);
      break;
    case 'decided':
      applyRelayedDecision(conversation, event.id, event.decision, event.policy);
      break;
    case 'deferred':
      if (hasLaterCompletion()) trackChildCall(conversation, senderId, event.call, event);
      break;
    case 'delivered': {
      const call = findSuspendedCall(conversation, event.id)?.call;
      if (call?.pending) resumePendingCall(conversation, call, event.delivery);
      break;
    }
    case 'unknown':
      addUnknownOutcome(conversation, event.action, event.outcome);
      break;
    case 'resolved':
      receiveResolution(conversation, event.resolution);
      break;
    case 'model-retry': {
      const child = children.get(senderId);
      if (!child || !hasModelRetries()) break;
      child.modelRetry = event.modelRetry;
      if (event.modelRetry) log.append({ type: 'model-retry', ...event.modelRetry });
      relayEvent(conversation, state.parent?.id, event);
    }
  }
  publishStatus(conversation);
}
