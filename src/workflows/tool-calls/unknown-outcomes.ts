// The calls that may or may not have had their effect. Each blocks its action until it is resolved.
import { condition, getExternalWorkflowHandle, startChild, workflowInfo } from '@temporalio/workflow';
import type { UnknownOutcome } from '../../core/approvals';
import { getOutcomeWorkflowId } from '../../core/ids';
import {
  LATE_RESULT,
  OUTCOME_MEMO,
  OUTCOME_WORKFLOW,
  RESOLUTION_SIGNAL,
  type OutcomeRecord,
  type Resolution,
} from '../../core/outcomes';
import { getOwner } from '../../core/owner';
import { toOutcomeSearchAttributes } from '../../core/search-attributes';
import { RESULT_LABEL } from '../../core/messages';
import { truncateText } from '../../core/text';
import type { Conversation } from '../conversation';
import { sendNotification } from '../notify';
import { hasEffectGuard } from '../patches';
import { relayEvent } from '../relay';
import { getTurnNumber, type State, type ToolCall } from '../state';
import { MAX_RESULT_EXCERPT_CHARS, markSuccessesReported, recordSuccess } from './deduplication';

/** Release 0.1.0 kept only the newest outcomes. */
const UNPATCHED_MAX_OUTCOMES = 100;
/** How many outcomes that were resolved as not applied or dismissed can still get a late result. */
const MAX_UNBLOCKED_OUTCOMES = 50;
/** Past this many unlogged notes, a note has a shorter excerpt of its result. */
const MAX_FULL_NOTES = 10;

export function toUnknownOutcome({ plan, id, tool, arguments: argumentsText }: ToolCall): UnknownOutcome {
  return {
    id: plan.key,
    callId: id,
    tool,
    arguments: truncateText(argumentsText, 200),
    at: new Date().toISOString(),
  };
}

/** For a call of this conversation or of a subagent. */
export function addUnknownOutcome(conversation: Conversation, action: string, outcome: UnknownOutcome): void {
  const { state } = conversation;
  const isGuarded = hasEffectGuard();
  conversation.claims.delete(outcome.id);
  relayEvent(conversation, state.parent?.id, { type: 'unknown', action, outcome });
  const { activeAgent } = state;
  state.blocked.push({
    action,
    turn: getTurnNumber(state),
    id: isGuarded ? outcome.id : undefined,
    activeAgent,
  });
  state.unknownOutcomes.push(outcome);
  if (isGuarded) {
    if (state.turn) (state.turn.outcomeIds ??= []).push(outcome.id);
    startOutcomeWorkflow(conversation, outcome, conversation.settings.notifies);
  } else {
    state.unknownOutcomes = state.unknownOutcomes.slice(-UNPATCHED_MAX_OUTCOMES);
    sendNotification(conversation, { type: 'unknown-outcome', ...outcome });
  }
}

function startOutcomeWorkflow(conversation: Conversation, outcome: UnknownOutcome, notifies?: true): void {
  const { agent, context, parent, settings } = conversation.state;
  if (parent) return;
  const conversationId = workflowInfo().workflowId;
  const record: OutcomeRecord = { ...outcome, conversationId, agent, ...getOwner(context) };
  conversation.startingOutcomeIds.add(outcome.id);
  conversation.runDetachedTask(() =>
    startChild(OUTCOME_WORKFLOW, {
      workflowId: getOutcomeWorkflowId(conversationId, outcome.id),
      args: [record, { notifies }],
      parentClosePolicy: 'ABANDON',
      memo: { [OUTCOME_MEMO]: record },
      searchAttributes: settings?.searchable && toOutcomeSearchAttributes(record),
    })
      // After a workflow reset, the outcome workflow is running already.
      .catch(() => undefined)
      .finally(() => conversation.startingOutcomeIds.delete(outcome.id)),
  );
}

export function isUnresolved(state: State, id: string): boolean {
  return state.unknownOutcomes.some((outcome) => outcome.id === id);
}

/** Unblocks the action unless it was applied, logs the resolution, and queues a note for the model. */
export function resolveOutcome(conversation: Conversation, resolution: Resolution): void {
  const { state } = conversation;
  const { id } = resolution;
  const outcome = state.unknownOutcomes.find((outcome) => outcome.id === id)!;
  state.unknownOutcomes = state.unknownOutcomes.filter((other) => other !== outcome);
  if (!hasEffectGuard()) return;
  const action = state.blocked.find((block) => block.id === id)?.action;
  state.blocked = state.blocked.filter((block) => block.id !== id);
  if (!action && resolution.status === 'applied') {
    // The outcome is from release 0.1.0, so any block without an id may be its own.
    for (const block of state.blocked) if (!block.id) recordSuccess(state, block.action, outcome, '', true);
  }
  if (!state.parent) removeOrphanedBlocks(state);
  if (action && resolution.status !== 'applied') watchForLateResult(state, action, outcome);
  reportResolution(conversation, resolution, outcome, action);
  if (!action || state.parent) return;
  conversation.runDetachedTask(async () => {
    await condition(() => !conversation.startingOutcomeIds.has(id));
    await getExternalWorkflowHandle(getOutcomeWorkflowId(workflowInfo().workflowId, id))
      .signal(RESOLUTION_SIGNAL, resolution)
      .catch(() => undefined);
  });
}

/** For a resolution from a worker, a subagent or an outcome workflow. It may arrive more than once. */
export function receiveResolution(conversation: Conversation, resolution: Resolution): void {
  const { state, callStates, lateResolutions } = conversation;
  const { id, status, by } = resolution;
  const unblocked = state.unblocked?.find(({ outcome }) => outcome.id === id);
  if (isUnresolved(state, id)) {
    if (hasEffectGuard()) resolveOutcome(conversation, resolution);
  } else if (
    state.turn?.calls.some((call) => call.plan.key === id && callStates.hasStatus(call, 'running'))
  ) {
    lateResolutions.set(id, resolution);
  } else if (unblocked && status === 'applied' && by === LATE_RESULT) {
    // The call had its effect after it was resolved as not applied, or dismissed.
    state.unblocked = state.unblocked?.filter((other) => other !== unblocked);
    reportResolution(conversation, resolution, unblocked.outcome, unblocked.action);
  } else if (state.parent && by === LATE_RESULT && hasEffectGuard()) {
    // The call belongs to a closed subagent of this one, and an ancestor tracks it.
    relayEvent(conversation, state.parent.id, { type: 'resolved', resolution });
  }
}

/** For a call that was dismissed or found not applied: its attempt may still be running. */
export function watchForLateResult(state: State, action: string, outcome: UnknownOutcome): void {
  state.unblocked = [...(state.unblocked ?? []), { action, outcome }].slice(-MAX_UNBLOCKED_OUTCOMES);
}

function reportResolution(
  conversation: Conversation,
  resolution: Resolution,
  outcome: UnknownOutcome,
  action: string | undefined,
): void {
  const { state, log } = conversation;
  const notes = (state.notes ??= []);
  const result = JSON.stringify({ success: true, data: resolution.data ?? null });
  if (action && resolution.status === 'applied') recordSuccess(state, action, outcome, result, true);
  log.append({ type: 'outcome-resolved', callId: outcome.callId, tool: outcome.tool, resolution });
  notes.push(
    formatNote(outcome, resolution, result, notes.length < MAX_FULL_NOTES ? MAX_RESULT_EXCERPT_CHARS : 200),
  );
  relayEvent(conversation, state.parent?.id, { type: 'resolved', resolution });
}

function formatNote(
  outcome: UnknownOutcome,
  { status, reason }: Resolution,
  result: string,
  maxChars: number,
): string {
  const subject = `An update on the earlier ${outcome.tool} call with the arguments ${outcome.arguments}:`;
  const comment = reason ? ` The operator's comment: ${truncateText(reason, maxChars)}` : '';
  if (status === 'applied')
    return `${subject} it was applied. Do not repeat it.${comment} ${RESULT_LABEL} ${truncateText(result, maxChars)}`;
  if (status === 'not_applied')
    return `${subject} it was not applied, and had no effect. Call it again only if the action is still wanted.${comment}`;
  return `${subject} an operator dismissed its unknown outcome, and did not say whether it was applied. It is no longer blocked. Check with a read tool or the user before you repeat it.${comment}`;
}

/** Call it between steps: a message must not separate a call from its result. */
export function logResolutionNotes({ state, log }: Conversation): void {
  if (!state.notes) return;
  for (const note of state.notes) log.appendNote(note);
  delete state.notes;
  markSuccessesReported(state);
}

/** Release 0.1.0 unblocked an action once the user had written again. */
export function unblockOnUserMessage(state: State): void {
  const kept = state.blocked.filter((block) => block.id !== undefined || block.turn > state.seenByUser);
  if (kept.length === state.blocked.length) return;
  if (hasEffectGuard()) removeOrphanedBlocks(state);
  else state.blocked = kept;
}

/** Release 0.1.0 stored no outcome id in a block. Such blocks stay while any of its outcomes is unresolved. */
function removeOrphanedBlocks(state: State): void {
  if (listUnrecordedOutcomes(state).length === 0) state.blocked = state.blocked.filter((block) => block.id);
}

function listUnrecordedOutcomes({ unknownOutcomes, blocked }: State): UnknownOutcome[] {
  const recordedIds = new Set(blocked.map((block) => block.id));
  return unknownOutcomes.filter(({ id }) => !recordedIds.has(id));
}

/** In a fork: lists the outcomes that it has copied in the inbox. */
export function recordCopiedOutcomes(conversation: Conversation): void {
  const unrecorded = new Set(listUnrecordedOutcomes(conversation.state));
  for (const outcome of conversation.state.unknownOutcomes)
    if (!unrecorded.has(outcome)) startOutcomeWorkflow(conversation, outcome);
}

/** At the conversation's end: starts the outcome workflows that release 0.1.0 did not start. */
export function recordRemainingOutcomes(conversation: Conversation): void {
  const outcomes = listUnrecordedOutcomes(conversation.state);
  if (outcomes.length === 0 || !hasEffectGuard()) return;
  for (const outcome of outcomes) startOutcomeWorkflow(conversation, outcome);
}

/** After a rewind or a fork, the model may no longer see the calls whose outcome is unknown. */
export function remindOfUnknownOutcomes(state: State): void {
  const calls = state.unknownOutcomes
    .slice(-MAX_FULL_NOTES)
    .map((outcome) => `- ${outcome.tool} ${outcome.arguments}`);
  if (calls.length > 0)
    (state.notes ??= []).push(
      `These earlier calls may or may not have had their effect. They stay blocked until an operator has checked them.\n${calls.join('\n')}`,
    );
}
