// Approvals, the suspension reason that a person's decision ends.
import type { Decision, PendingApproval } from '../../core/approvals';
import { PerdureError } from '../../core/errors';
import { getOwner } from '../../core/owner';
import { quoteAll } from '../../core/text';
import type { DecideInput } from '../../core/wire';
import type { Conversation } from '../conversation';
import { sendNotification } from '../notify';
import { hasDetachedNotify } from '../patches';
import { relayEvent, type AmendedPolicy } from '../relay';
import { getActiveAgent, listOpenCalls, type SuspendableCall } from '../state';
import { isClaimed } from './claims';
import { findSuspendedCall, listSuspendedCalls, resumeApproval } from './suspensions';
import { validateArguments } from './validation';

export function listPendingApprovals(conversation: Conversation): PendingApproval[] {
  return listSuspendedCalls(conversation).flatMap(({ call, reason }) =>
    reason === 'approval' ? toPendingApproval(call) : [],
  );
}

function toPendingApproval(call: SuspendableCall): PendingApproval {
  return { ...call.approval!, arguments: call.arguments };
}

/** Suspends the call, and reports the approval to the log, the `notify` hook and the parent. */
export function requestApproval(
  conversation: Conversation,
  call: SuspendableCall,
  request: NonNullable<SuspendableCall['approval']>,
): void {
  conversation.callStates.applyEvent(call, { type: 'suspend', approval: request });
  const approval = toPendingApproval(call);
  conversation.log.append({ type: 'approval-requested', approval });
  sendNotification(conversation, { type: 'approval', ...approval });
  relayEvent(conversation, conversation.state.parent?.id, {
    type: 'requested',
    approval,
    agent: call.agent ?? getActiveAgent(conversation.state),
    hookOwners: call.hookOwners ?? conversation.state.hookOwners,
  });
}

/** Lists a subagent's approval in this conversation, where it can be decided too. */
export function trackChildApproval(
  conversation: Conversation,
  childId: string,
  pending: PendingApproval,
  { agent, hookOwners }: Pick<SuspendableCall, 'agent' | 'hookOwners'>,
): void {
  const { arguments: argumentsText, ...request } = pending;
  const call = { arguments: argumentsText, child: childId, agent, hookOwners };
  conversation.children.get(childId)?.calls.push(call);
  requestApproval(conversation, call, request);
}

/** Applies a decision that the parent or a subagent recorded, unless this conversation has one already. */
export function applyRelayedDecision(
  conversation: Conversation,
  id: string,
  decision: Decision,
  policy?: AmendedPolicy,
): void {
  const suspended = findSuspendedCall(conversation, id);
  if (suspended?.reason === 'approval') resumeApproval(conversation, suspended.call, decision, policy);
}

/** Returns the call that the decision is for, or throws if the decision is not allowed. Changes no state. */
export function checkDecision(
  conversation: Conversation,
  { id, by, roles = [], arguments: amendedArguments }: DecideInput,
): SuspendableCall {
  const call = listSuspendedCalls(conversation).find(
    (suspended) => suspended.id === id && suspended.reason === 'approval' && suspended.deadline > Date.now(),
  )?.call;
  if (!call) {
    throw new PerdureError(
      'approval_not_pending',
      `Approval "${id}" is unknown, already decided or expired. List the approvals for the open ones.`,
    );
  }
  const isUser = by === getOwner(conversation.state.context).user;
  if (isUser && amendedArguments !== undefined)
    throw new PerdureError(
      'not_allowed',
      'The user who asked for this call cannot amend it. Approve or deny it.',
    );
  if (isUser && call.approval?.approver === 'user') return call;
  const requiredRoles = call.approval?.roles;
  if (requiredRoles && !requiredRoles.some((role) => roles.includes(role))) {
    throw new PerdureError(
      'not_allowed',
      `Deciding this call takes one of these roles: ${quoteAll(requiredRoles)}.`,
    );
  }
  if (requiredRoles && isUser) {
    throw new PerdureError(
      'not_allowed',
      'The user who asked for this call cannot decide it. Ask somebody else with the role.',
    );
  }
  return call;
}

export function applyDecision(conversation: Conversation, input: DecideInput): void {
  const { approved, by, reason } = input;
  const outcome = approved ? 'approved' : 'denied';
  resumeApproval(conversation, checkDecision(conversation, input), { outcome, by, reason });
}

/** Approves the call with other arguments, if they pass the tool's schema. Otherwise it stays pending. */
export async function applyAmendment(conversation: Conversation, input: DecideInput): Promise<void> {
  const { id, by, reason } = input;
  const argumentsText =
    typeof input.arguments === 'string' ? input.arguments : JSON.stringify(input.arguments);
  const { approval, agent, hookOwners } = checkDecision(conversation, input);
  const prepared = await validateArguments(
    conversation,
    { tool: approval!.tool, agent, hookOwners, key: id },
    argumentsText,
  );
  if ('answer' in prepared)
    throw new PerdureError('invalid_input', `"arguments" was rejected. ${prepared.answer.error.message}`);
  if (prepared.usesPlan !== undefined)
    throw new PerdureError(
      'invalid_input',
      'This call runs a recorded plan, so it cannot be amended. Deny it with a reason instead.',
    );
  // Another decision may have arrived during the validation.
  const call = checkDecision(conversation, input);
  const { fingerprint, action, input: parsedInput, executor, repeatable } = prepared;
  if (
    action &&
    !repeatable &&
    (isClaimed(conversation, action) ||
      listOpenCalls(conversation.state).some((other) => other !== call && other.plan.action === action))
  )
    throw new PerdureError(
      'invalid_input',
      'Another pending call has these arguments already. Decide that one instead.',
    );
  const decision = { outcome: 'approved', by, reason, arguments: argumentsText } as const;
  resumeApproval(conversation, call, decision, { fingerprint, action, input: parsedInput, executor });
}

/** Sends the notifications that the previous run left unfinished, for the approvals that are still pending. */
export function resendNotifications(conversation: Conversation): void {
  const { unnotified } = conversation.state;
  if (!unnotified) return;
  delete conversation.state.unnotified;
  for (const approval of listPendingApprovals(conversation))
    if (unnotified.includes(approval.id) && hasDetachedNotify())
      sendNotification(conversation, { type: 'approval', ...approval });
}
