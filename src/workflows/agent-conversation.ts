import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  isCancellation,
  log,
  TemporalFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { isPerdureError } from '../core/errors';
import { createEmptyResult, type TurnError, type TurnResult } from '../core/turn-result';
import { parseStart } from '../core/validate';
import { START_REQUEST_ID, type StartInput } from '../core/wire';
import { acceptMessage, acceptRetry, closeConversation } from './commands';
import {
  archiveLargeLog,
  continueAsNewWithState,
  drainPendingTasks,
  shouldContinueAsNew,
} from './continue-as-new';
import { Conversation } from './conversation';
import { createForkedState } from './fork';
import { setHandlers } from './handlers';
import { startHookDelivery } from './lifecycle-hooks';
import { prepareAgent } from './prepare';
import { restoreState } from './restore';
import { createInitialState, type State } from './state';
import { publishStatus } from './status';
import { checkDecoded, describeFailure } from './tasks';
import { resendNotifications } from './tool-calls/approvals';
import { runDeadlineTimer } from './tool-calls/suspensions';
import {
  receiveResolution,
  recordCopiedOutcomes,
  recordRemainingOutcomes,
} from './tool-calls/unknown-outcomes';
import { completeTurn, logTurnStart, runTurn, startNextTurn, stopTurn } from './turn';

/** Only this workflow's own continue-as-new passes more arguments. The last is the state. */
export async function agentConversation(
  input: StartInput,
  ...stateArguments: unknown[]
): Promise<TurnResult | undefined> {
  const carriedState = stateArguments.at(-1) as State | undefined;
  const start = isContinuedRun(carriedState) ? undefined : checkStart(input);
  const conversation = !start
    ? new Conversation(carriedState as State, workflowInfo().continuedFromExecutionRunId)
    : start.retry
      ? await restoreConversation(start.retry, start.stream)
      : start.fork
        ? new Conversation(await createForkedState(start, start.fork).catch(throwStartFailure))
        : createConversation(start);
  setHandlers(conversation);
  CancellationScope.current().cancelRequested.catch(() => {
    conversation.isCancelled = true;
    closeConversation(conversation);
    stopTurn(conversation);
  });

  // Non-cancellable, so that a cancelled conversation still completes every call and every turn.
  const mainPromise = CancellationScope.nonCancellable(async () => {
    if (start && !start.retry) await initializeConversation(conversation, start);
    if (start?.fork) recordCopiedOutcomes(conversation);
    resendNotifications(conversation);
    conversation.spawn(runDeadlineTimer(conversation, () => startNextTurn(conversation)));
    const result = await runTurns(conversation);
    await finalizeConversation(conversation);
    if (conversation.isCancelled) throw new CancelledFailure('The conversation was cancelled.', [result]);
    if (!conversation.state.keepOpen && result?.status !== 'completed')
      throw toWorkflowFailure(result as TurnResult);
    return result;
  });
  return Promise.race([mainPromise, conversation.spawnFailure]);
}

function createConversation(start: StartInput): Conversation {
  const { message, stream, files } = start;
  const conversation = new Conversation(createInitialState(start));
  if (message !== undefined)
    acceptMessage(conversation, { message, requestId: START_REQUEST_ID, stream, files });
  return conversation;
}

async function restoreConversation(
  { runId, requestId }: NonNullable<StartInput['retry']>,
  stream?: boolean,
): Promise<Conversation> {
  const { state, resolutions } = await restoreState(runId).catch(throwStartFailure);
  const conversation = new Conversation(state);
  acceptRetry(conversation, { requestId, stream });
  if (!state.turn)
    throw createStartFailure({
      code: 'id_conflict',
      message: `Request id "${requestId}" is that of an earlier turn. Use another one.`,
    });
  for (const resolution of resolutions) receiveResolution(conversation, resolution);
  return conversation;
}

async function runTurns(conversation: Conversation): Promise<TurnResult | undefined> {
  const { state } = conversation;
  let result: TurnResult | undefined;
  while (state.turn || (state.keepOpen && !state.closing)) {
    if (shouldContinueAsNew(conversation)) await continueAsNewWithState(conversation);
    if (!state.turn) {
      await waitForRequest(conversation);
      continue;
    }
    const progress = await runTurn(conversation, state.turn);
    if (progress.type === 'completed') result = progress.result;
  }
  return result;
}

async function waitForRequest(conversation: Conversation): Promise<void> {
  const { state } = conversation;
  publishStatus(conversation);
  archiveLargeLog(conversation);
  const hasWork = (): boolean => Boolean(state.turn ?? state.closing) || shouldContinueAsNew(conversation);
  const { idleTimeoutMs } = conversation.settings;
  const isHeldOpen = (): boolean => state.background.length > 0 || Boolean(state.delayed?.length);
  if (idleTimeoutMs === undefined) return condition(hasWork);
  if (isHeldOpen()) return condition(() => hasWork() || !isHeldOpen());
  const { idleSince } = state;
  await condition(hasWork, Math.max(1, state.idleSince + idleTimeoutMs - Date.now()), {
    summary: 'Waiting for a message',
  });
  if (!hasWork() && !isHeldOpen() && state.idleSince === idleSince) closeConversation(conversation);
}

/** Prepares the agent and imports `start.history`. An error in either fails the workflow. */
async function initializeConversation(conversation: Conversation, start: StartInput): Promise<void> {
  const { state } = conversation;
  const error = await prepareAgent(conversation, { history: start.history });
  if (!error) return state.turn && logTurnStart(conversation, state.turn);
  while (state.turn) completeTurn(conversation, state.turn, { status: 'failed', error });
  state.rejected = true;
  await finalizeConversation(conversation);
  throw createStartFailure(error);
}

async function finalizeConversation(conversation: Conversation): Promise<void> {
  closeConversation(conversation);
  recordRemainingOutcomes(conversation);
  if (!conversation.state.rejected) startHookDelivery(conversation, 'onClose');
  await drainPendingTasks(conversation);
  conversation.log.evictFromCache();
  publishStatus(conversation);
}

function checkStart(input: unknown): StartInput {
  try {
    return parseStart(input);
  } catch (error) {
    throw isPerdureError(error) ? createStartFailure({ code: error.code, message: error.message }) : error;
  }
}

function isContinuedRun(carriedState: State | undefined): boolean {
  if (workflowInfo().continuedFromExecutionRunId === undefined) return false;
  checkDecoded(carriedState);
  return carriedState?.log !== undefined;
}

function throwStartFailure(error: unknown): never {
  throw error instanceof TemporalFailure && !isCancellation(error)
    ? createStartFailure(describeFailure(error))
    : error;
}

function createStartFailure(error: TurnError): ApplicationFailure {
  log.warn('Refused a start', { code: error.code });
  return toWorkflowFailure(createEmptyResult('failed', error));
}

function toWorkflowFailure(result: TurnResult): ApplicationFailure {
  const failure = ApplicationFailure.nonRetryable(result.error?.message, result.status, result);
  failure.stack = '';
  return failure;
}
