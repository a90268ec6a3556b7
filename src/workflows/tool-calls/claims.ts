// Extends the duplicate guard to a tree of subagents: a subagent's call claims its action from the root.
import { CancellationScope, condition, getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import { truncateText } from '../../core/text';
import {
  createNotStarted,
  hadEffect,
  isOutcomeUnknown,
  type ToolFailure,
  type ToolResult,
} from '../../core/tool-result';
import type { Conversation } from '../conversation';
import { hasEffectGuard } from '../patches';
import { RELAY_SIGNAL, relayEvent, type ClaimRelease, type RelayEvent } from '../relay';
import type { Claim, ToolCall } from '../state';
import { MAX_RESULT_EXCERPT_CHARS, recordSuccess, rejectDuplicateCall } from './deduplication';
import { addUnknownOutcome, toUnknownOutcome, watchForLateResult } from './unknown-outcomes';

/** A subagent's call of another subagent has no effect of its own. */
export function needsClaim({ state }: Conversation, { plan }: ToolCall): boolean {
  return Boolean(state.parent?.rootId && plan.action && !plan.subagent) && hasEffectGuard();
}

/** In a subagent: waits for the root's answer. Returns the rejection if the call must not run. */
export async function claimAction(
  conversation: Conversation,
  call: ToolCall,
): Promise<ToolFailure | undefined> {
  const { state, claimReplies } = conversation;
  const { action, repeatable, effect, key } = call.plan;
  const event: RelayEvent = {
    type: 'claim',
    claim: { action, repeatable, effect, call: toUnknownOutcome(call) },
  };
  const isDelivered = await CancellationScope.nonCancellable(() =>
    getExternalWorkflowHandle(state.parent!.rootId!).signal(RELAY_SIGNAL, event, workflowInfo().workflowId),
  ).then(
    () => true,
    () => false,
  );
  if (!isDelivered) return createNotStarted('the conversation that started this subagent has ended.');
  await condition(() => claimReplies.has(key) || Boolean(state.turn?.stopping));
  const reply = claimReplies.get(key);
  claimReplies.delete(key);
  return state.turn?.stopping ? createNotStarted('the turn was stopped.') : reply;
}

/** In a subagent. The claim of an unknown outcome ends when that outcome reaches the root. */
export function releaseClaim(conversation: Conversation, call: ToolCall, result: ToolResult): void {
  if (isOutcomeUnknown(result)) return;
  relayEvent(conversation, conversation.state.parent?.rootId, {
    type: 'release',
    id: call.plan.key,
    result: hadEffect(result) ? truncateText(JSON.stringify(result), MAX_RESULT_EXCERPT_CHARS) : undefined,
    isNotApplied: (!result.success && result.error.error_type === 'not_applied') || undefined,
  });
}

/** In the root. A claim on an action that another subagent is running waits for that call's result. */
export async function answerClaim(
  conversation: Conversation,
  claimantId: string,
  claim: Claim,
): Promise<void> {
  const { state, claims } = conversation;
  const { id } = claim.call;
  const entry = { ...claim, claimantId, isGranted: false };
  const mustWait = (): boolean =>
    claims.has(id) && !claim.repeatable && isClaimed(conversation, claim.action!);
  claims.set(id, entry);
  while (mustWait()) await condition(() => !mustWait());
  if (!claims.has(id)) return;
  const rejection = rejectDuplicateCall(state, claim, { isClaimed: () => false, hasEffectGuard });
  if (rejection) claims.delete(id);
  else entry.isGranted = true;
  relayEvent(conversation, claimantId, { type: 'claim-reply', id, rejection });
}

export function isClaimed({ claims }: Conversation, action: string): boolean {
  return [...claims.values()].some((claim) => claim.isGranted && claim.action === action);
}

/** In the root. */
export function endClaim({ state, claims }: Conversation, { id, result, isNotApplied }: ClaimRelease): void {
  const claim = claims.get(id);
  claims.delete(id);
  if (claim && result !== undefined) recordSuccess(state, claim.action!, claim.call, result);
  if (claim && isNotApplied) watchForLateResult(state, claim.action!, claim.call);
}

/** In the root, once a subagent has closed. It leaves a claim open only if it was terminated. */
export function abandonClaims(conversation: Conversation, childId: string): void {
  for (const [id, { claimantId, isGranted, action, call }] of conversation.claims) {
    if (!claimantId.startsWith(childId)) continue;
    conversation.claims.delete(id);
    if (isGranted) addUnknownOutcome(conversation, action!, call);
  }
}
