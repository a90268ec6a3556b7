// Lists, resumes and expires suspended calls, including those of running subagents.
import { condition } from '@temporalio/workflow';
import type { Decision } from '../../core/approvals';
import { LIMITS } from '../../core/limits';
import { createToolFailure } from '../../core/tool-result';
import type { Conversation } from '../conversation';
import { enqueueRequest } from '../message-queue';
import { hasEffectGuard } from '../patches';
import { relayEvent, type AmendedPolicy, type Delivery, type RelayEvent } from '../relay';
import { enqueueDueReminders } from '../reminders';
import { isOwnCall, listOpenCalls, type SuspendableCall } from '../state';
import type { Suspension } from './state-machine';

const TIMER_SUMMARIES = {
  approval: 'Waiting for approval',
  callback: 'Waiting for a callback',
  client: 'Waiting for a client tool',
  question: 'Waiting for an answer',
  reminder: 'Waiting for a reminder',
};

/** How long a subagent waits after a deadline for the root's verdict. It starts only once a worker runs. */
const ROOT_VERDICT_TIMEOUT_MS = 60_000;

export interface SuspendedCall extends Suspension {
  call: SuspendableCall;
}

export function listSuspendedCalls({ state, children, callStates }: Conversation): SuspendedCall[] {
  const childCalls = [...children.values()].flatMap((child) => child.calls);
  return [...listOpenCalls(state), ...childCalls].flatMap((call) => {
    const callState = callStates.getState(call);
    return callState.status === 'suspended' ? [{ ...callState, call }] : [];
  });
}

export function findSuspendedCall(conversation: Conversation, id: string): SuspendedCall | undefined {
  return listSuspendedCalls(conversation).find((suspended) => suspended.id === id);
}

/** Ends an approval. `policy` is that of `decision.arguments`, if the approver amended them. */
export function resumeApproval(
  conversation: Conversation,
  call: SuspendableCall,
  partialDecision: Omit<Decision, 'at'>,
  policy?: AmendedPolicy,
): void {
  const { id } = call.approval!;
  const decision = { at: new Date().toISOString(), ...partialDecision };
  conversation.callStates.applyEvent(call, { type: 'resume', decision });
  if (policy && isOwnCall(call))
    Object.assign(call, { arguments: decision.arguments, plan: { ...call.plan, ...policy } });
  conversation.log.append({ type: 'approval-decided', id, decision });
  // A background approval is withdrawn only when the conversation closes, so no turn reports it.
  const turnId = decision.outcome === 'withdrawn' ? undefined : `approval-${id}`;
  resumeCall(conversation, call, { type: 'decided', id, decision, policy }, turnId);
}

/** Ends the suspension of a call that has run. */
export function resumePendingCall(
  conversation: Conversation,
  call: SuspendableCall,
  delivery: Delivery,
): void {
  const { completion, ...ending } = delivery;
  const { id, callId } = call.pending!;
  conversation.callStates.applyEvent(call, { type: 'deliver', completion });
  recordCallEnding(conversation, id, delivery.outcome);
  conversation.log.append({ type: 'call-resumed', id, callId, ...ending });
  resumeCall(conversation, call, { type: 'delivered', id, delivery }, `callback-${id}`);
}

/** The one way out of `suspended`. A background call is queued under `turnId`: the caller starts its turn. */
function resumeCall(
  conversation: Conversation,
  call: SuspendableCall,
  event: RelayEvent,
  turnId: string | undefined,
): void {
  const { state } = conversation;
  for (const receiverId of [call.child, state.parent?.id]) relayEvent(conversation, receiverId, event);
  if (!isOwnCall(call) || !state.background.includes(call)) return;
  state.background = state.background.filter((other) => other !== call);
  if (turnId !== undefined) enqueueRequest(state, { id: turnId, call });
}

/** Lets a later completion be answered as a duplicate, or rejected as late. */
export function recordCallEnding({ state }: Conversation, id: string, outcome: Delivery['outcome']): void {
  state.endedCalls = [...(state.endedCalls ?? []), [id, outcome] as const].slice(-LIMITS.recentRequests);
}

/** Ends the suspension of those `calls` that are suspended. */
export function withdrawSuspensions(
  conversation: Conversation,
  calls: SuspendableCall[],
  reason: string,
): void {
  for (const call of calls.filter((call) => conversation.callStates.hasStatus(call, 'suspended'))) {
    if (call.pending) {
      const result = createToolFailure('interrupted', `The call has no result, since ${reason}.`, true);
      resumePendingCall(conversation, call, {
        outcome: 'withdrawn',
        completion: { type: 'crashed', result },
      });
    } else {
      resumeApproval(conversation, call, { outcome: 'withdrawn', reason });
    }
  }
}

function expireSuspension(conversation: Conversation, call: SuspendableCall): void {
  if (!call.pending) return resumeApproval(conversation, call, { outcome: 'expired' });
  const result = createToolFailure(
    'timeout',
    `The call had no result by its deadline, ${call.pending.expiresAt}.`,
    true,
  );
  resumePendingCall(conversation, call, { outcome: 'expired', completion: { type: 'crashed', result } });
}

/** Runs for the whole workflow run, with one timer for the nearest deadline of a call or a reminder. */
export async function runDeadlineTimer(conversation: Conversation, onExpired: () => void): Promise<never> {
  const { state } = conversation;
  const findNearest = (): { deadline: number; reason: keyof typeof TIMER_SUMMARIES } =>
    listSuspendedCalls(conversation).reduce<ReturnType<typeof findNearest>>(
      (nearest, other) => (other.deadline < nearest.deadline ? other : nearest),
      { deadline: state.delayed?.[0]?.dueAt ?? Infinity, reason: 'reminder' },
    );
  for (;;) {
    const { deadline, reason } = findNearest();
    const hasChanged = (): boolean => findNearest().deadline !== deadline;
    if (deadline === Infinity) {
      await condition(hasChanged);
    } else if (
      deadline <= Date.now() ||
      !(await condition(hasChanged, deadline - Date.now(), { summary: TIMER_SUMMARIES[reason] }))
    ) {
      // The root may have accepted a decision or a result before the deadline. Otherwise it reports the expiry.
      const options = { summary: 'Waiting for the root conversation' };
      const hasRoot = state.parent?.rootId !== undefined && hasEffectGuard();
      if (hasRoot && (await condition(hasChanged, ROOT_VERDICT_TIMEOUT_MS, options))) continue;
      for (const suspended of listSuspendedCalls(conversation))
        if (suspended.deadline <= deadline) expireSuspension(conversation, suspended.call);
      enqueueDueReminders(state, deadline);
      onExpired();
    }
  }
}
