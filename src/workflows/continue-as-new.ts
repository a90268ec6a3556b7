import {
  allHandlersFinished,
  condition,
  makeContinueAsNewFunc,
  ActivityFailure,
  startChild,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import { getSegmentIdPrefix } from '../core/ids';
import { UNREADABLE } from '../core/json';
import { countJsonBytes } from '../core/limits';
import type { Entry } from '../core/log';
import { STARTED_AT_MEMO } from '../core/status';
import { SEGMENT_WORKFLOW } from '../core/wire';
import type { Conversation } from './conversation';
import { countTimeBytes, type ConversationLog } from './conversation-log';
import { hasDetachedNotify, hasIdleArchiving } from './patches';
import type { conversationSegment } from './segment';
import { listOpenCalls, type State } from './state';
import { runTask } from './tasks';

/** Without a blob store, archiving stores the log a second time, so a history ends at twice this plus the running calls' results. */
const MAX_HISTORY_BYTES = 3_400_000;
/** Also keeps a run under Temporal's limit of 2,000 updates, each of which takes at least two events. */
const MAX_HISTORY_EVENTS = 3_500;
/** A run must pass this length first, so that every run makes progress. */
const MIN_HISTORY_EVENTS = 12;
const MAX_INLINE_LOG_BYTES = 256_000;
const MAX_STATE_BYTES = 2_000_000;
/** The part of `state.ledger` and of the entries' times that fits between `MAX_STATE_BYTES` and Temporal's payload limit. */
const UNCOUNTED_BYTES = 80_000;
/** The conversation runs no step while it archives, so the retries end after about 15 s. */
const ARCHIVE_OPTIONS = { startToCloseTimeout: '1 minute', retry: { maximumAttempts: 5 } } as const;

export function shouldContinueAsNew({ state, isCancelled, isArchiveDue }: Conversation): boolean {
  const { historyLength, historySize, continueAsNewSuggested } = workflowInfo();
  const isHistoryFull =
    continueAsNewSuggested ||
    historySize > MAX_HISTORY_BYTES ||
    historyLength > (state.settings?.rolloverEvents ?? MAX_HISTORY_EVENTS);
  // Very large open calls or queued messages postpone continue-as-new until they have been processed.
  return (
    (isArchiveDue || (isHistoryFull && historyLength > MIN_HISTORY_EVENTS)) &&
    !isCancelled &&
    countStateBytes({ ...state, log: state.log.segments }) < MAX_STATE_BYTES
  );
}

function countStateBytes(
  { ledger, ...rest }: Pick<State, 'ledger'> & { log: unknown },
  timeBytes = 0,
): number {
  const addedBytes = countJsonBytes(ledger ?? null) + timeBytes;
  return countJsonBytes(rest) - timeBytes + Math.max(0, addedBytes - UNCOUNTED_BYTES);
}

function isTailLarge({ tail }: ConversationLog): boolean {
  return countJsonBytes(tail) - countTimeBytes(tail) > MAX_INLINE_LOG_BYTES;
}

/** Call it before a wait of unknown length. The worker's workflow cache is bounded by count, and not by bytes. */
export function archiveLargeLog(conversation: Conversation): void {
  const isLarge = workflowInfo().historySize > MAX_INLINE_LOG_BYTES && isTailLarge(conversation.log);
  conversation.isArchiveDue = isLarge && hasIdleArchiving();
}

/** Returns only if `shouldContinueAsNew` becomes false while the log is archived. No call may be running. */
export async function continueAsNewWithState(conversation: Conversation): Promise<void> {
  const { state, log } = conversation;
  const isStateSmallEnough = (): boolean =>
    !isTailLarge(log) && countStateBytes(state, countTimeBytes(log.tail)) <= MAX_STATE_BYTES;
  // Messages and decisions can arrive during each await, so the last check follows the last await.
  await drainPendingTasks(conversation);
  while (log.tail.length > 0 && !isStateSmallEnough()) {
    await log.archiveOldestPage((entries) => storePage(state, entries));
    await drainPendingTasks(conversation);
  }
  if (shouldContinueAsNew(conversation)) {
    const unnotified = [...conversation.pendingNotifications].map(({ id }) => id);
    if (unnotified.length > 0) state.unnotified = unnotified;
    // Without these options, the next run would start with the first run's memo and attributes.
    const { startTime, typedSearchAttributes } = workflowInfo();
    const memo = { [STARTED_AT_MEMO]: startTime.toISOString(), ...workflowInfo().memo };
    // Release 0.1.0 fails its workflow task for the placeholder, so that an upgraded worker takes the task.
    const stateArguments = requiresUpgradedWorker(state) ? [{ [UNREADABLE]: true }, state] : [state];
    await makeContinueAsNewFunc({ memo, typedSearchAttributes })({ agent: state.agent }, ...stateArguments);
  }
  conversation.isDraining = false;
}

/** Whether release 0.1.0 would act on `state` in another way. A new run has no patch marker to stop it. */
function requiresUpgradedWorker(state: State): boolean {
  const { blocked, unblocked, notes, originRunId, turn, delayed, appended, paused, activeAgent, inbox } =
    state;
  const hasNewCall = listOpenCalls(state).some(
    ({ plan, pending, decision }) => plan.executor ?? pending ?? decision?.arguments,
  );
  const hasAuthor = [turn?.opening, ...inbox].some(
    (request) => request && 'author' in request && request.author,
  );
  if (
    hasNewCall ||
    hasAuthor ||
    state.hooks ||
    state.settings?.hasBlobStore ||
    state.log.dropped ||
    state.settings?.hasAgentHooks ||
    state.settings?.quick ||
    state.hookOwners ||
    (delayed ?? appended ?? paused ?? activeAgent ?? turn?.handoff)
  )
    return true;
  const isRetryStarting = turn?.opening !== undefined && 'retryOf' in turn.opening;
  return (
    Boolean(unblocked ?? notes ?? originRunId ?? turn?.retry) ||
    isRetryStarting ||
    blocked.some(({ id }) => id)
  );
}

/** Releases the updates that wait for a result, and waits for all handlers and detached tasks. */
export async function drainPendingTasks(conversation: Conversation): Promise<void> {
  conversation.isDraining = true;
  const { pendingNotifications } = conversation;
  // An approval's notification is sent again by the next run, or is obsolete once the conversation has closed.
  const waitsForNotify = pendingNotifications.size > 0 && !hasDetachedNotify();
  await condition(
    () =>
      allHandlersFinished() &&
      conversation.pendingTaskCount === 0 &&
      [...pendingNotifications].every(({ type }) => type === 'approval' && !waitsForNotify),
  );
}

export function getOriginRunId(state: State): string {
  return state.originRunId ?? workflowInfo().firstExecutionRunId;
}

/** Returns the id of the blob that holds `entries`, the oldest page of the tail. */
async function storePage(state: State, entries: Entry[]): Promise<string> {
  if (!state.settings?.hasBlobStore) return startSegment(state, entries);
  const id = getSegmentIdPrefix(workflowInfo().workflowId) + uuid4();
  const from = state.log.segments.at(-1)?.to ?? 0;
  try {
    await runTask('perdure.archive', 'archive', { id, from, to: from + entries.length }, ARCHIVE_OPTIONS);
    return id;
  } catch (error) {
    if (!(error instanceof ActivityFailure)) throw error;
    return startSegment(state, entries);
  }
}

async function startSegment(state: State, entries: Entry[]): Promise<string> {
  const [conversationId, firstRunId] = [workflowInfo().workflowId, getOriginRunId(state)];
  const { workflowId } = await startChild<typeof conversationSegment>(SEGMENT_WORKFLOW, {
    workflowId: getSegmentIdPrefix(conversationId) + uuid4(),
    args: [{ conversationId, firstRunId }, entries],
    parentClosePolicy: 'ABANDON',
  });
  return workflowId;
}
