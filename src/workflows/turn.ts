// Starts, runs and completes a turn.
import { CancellationScope } from '@temporalio/workflow';
import { OUTPUT_REPAIR_NOTE, getText } from '../core/messages';
import type { ModelResponse } from '../core/tasks';
import { createNotStarted } from '../core/tool-result';
import type { TurnError, TurnOutcome, TurnResult } from '../core/turn-result';
import { createBudgetOutcome } from './budget';
import { shouldContinueAsNew } from './continue-as-new';
import type { Conversation } from './conversation';
import {
  dequeueRequest,
  dequeueSteeringRequests,
  hasSteeringRequest,
  recordCompletedRequests,
} from './message-queue';
import { applyHandoff } from './handoff';
import { startHookDelivery } from './lifecycle-hooks';
import { runModelStep } from './model-step';
import { prepareAgent } from './prepare';
import { announceCancellation, sendReport } from './report';
import {
  createEmptyBudgetUsage,
  getLedger,
  type QueuedRequest,
  type State,
  type Turn,
  type UserRequest,
} from './state';
import { publishStatus } from './status';
import { getCallEnding } from './tool-calls/completions';
import { clearReportedSuccesses, listEffects } from './tool-calls/deduplication';
import { admitToolCalls, rejectQueuedCalls, runToolCalls } from './tool-calls/scheduler';
import { withdrawSuspensions } from './tool-calls/suspensions';
import { logResolutionNotes, unblockOnUserMessage } from './tool-calls/unknown-outcomes';

const MAX_REPAIRS = 2;
/** Error codes that the same input would cause again in every later turn. */
const INPUT_ERROR_CODES = ['bad_request', 'context_overflow', 'refused'];
const STOPPED: TurnOutcome = {
  status: 'stopped',
  error: { code: 'stopped', message: 'The turn was stopped.' },
};

const PAUSED: TurnOutcome = {
  status: 'paused',
  error: {
    code: 'paused',
    message: 'The conversation is paused. The message is stored, and the model did not answer it.',
  },
};

export type TurnProgress = { type: 'completed'; result: TurnResult } | { type: 'continue-as-new' };

/** Does nothing while a turn is running. Synchronous, so that a `stop` right after a `send` finds the turn. */
export function startNextTurn({ state, log, isCancelled }: Conversation): void {
  const opening = state.turn ? undefined : dequeueRequest(state);
  if (!opening) return;
  // Its turn records the call's result, and does not call the model.
  const isWithdrawnCall = 'call' in opening && getCallEnding(state, opening.call.plan.key) === 'withdrawn';
  state.turn = {
    id: opening.id,
    joined: [],
    opening,
    startedAt: log.length,
    beganAt: Date.now(),
    stream: opening.stream,
    iterations: 0,
    repairs: 0,
    ...createEmptyBudgetUsage(),
    text: '',
    calls: [],
    stopping: isCancelled || isWithdrawnCall || undefined,
    // A retry resets neither the iteration cap nor the turn's budget.
    ...('retryOf' in opening && opening.retryOf.progress),
  };
  if (!('retryOf' in opening)) clearReportedSuccesses(state);
}

/** Logs the turn's start and the request that started it, once. */
export function logTurnStart(conversation: Conversation, turn: Turn): void {
  if (!turn.opening) return;
  const retryOf = 'retryOf' in turn.opening ? turn.opening.retryOf.id : undefined;
  // Before the turn's start, so that the user's message stays the last one that the model reads.
  logResolutionNotes(conversation);
  conversation.log.append({ type: 'turn-start', turnId: turn.id, retryOf });
  addRequestToTurn(conversation, turn, turn.opening);
  delete turn.opening;
}

function addRequestToTurn({ state, log }: Conversation, turn: Turn, request: QueuedRequest): void {
  if ('retryOf' in request) {
    if (request.retryOf.repairNote) log.appendNote(request.retryOf.repairNote);
    return;
  }
  if ('call' in request) {
    turn.calls.push(request.call);
    return;
  }
  log.appendUserMessage(request);
  recordUserMessage(state, request);
}

/** Only the user's own message shows that they have seen a plan. */
function recordUserMessage(state: State, { author, seen }: UserRequest): void {
  if (author) return;
  state.seenByUser = Math.max(state.seenByUser, seen);
  unblockOnUserMessage(state);
}

/** Makes the running turn's result that of `request` too. */
export function joinTurn(state: State, request: UserRequest): void {
  const turn = state.turn as Turn;
  turn.joined.push(request.id);
  turn.stream ||= request.stream;
  recordUserMessage(state, request);
}

/** Call it between steps: a message must not separate a call from its result. */
export function logAppendedMessages({ state, log }: Conversation): void {
  for (const request of state.appended ?? []) log.appendUserMessage(request);
  delete state.appended;
}

/** Runs the turn until it completes, or until the workflow must continue as new. */
export async function runTurn(conversation: Conversation, turn: Turn): Promise<TurnProgress> {
  const complete = (outcome: TurnOutcome): TurnProgress => ({
    type: 'completed',
    result: completeTurn(conversation, turn, outcome),
  });
  const error = turn.opening && (await prepareAgent(conversation));
  logTurnStart(conversation, turn);
  if (error) {
    rejectQueuedCalls(conversation, turn, createNotStarted(error.message));
    return complete({ status: 'failed', error });
  }
  conversation.turnScope = new CancellationScope();
  for (;;) {
    await runToolCalls(conversation, turn);
    const handoffError =
      turn.handoff !== undefined && turn.calls.length === 0 && (await applyHandoff(conversation, turn));
    if (handoffError) return complete({ status: 'failed', error: handoffError });
    if (turn.refusal && turn.calls.length === 0)
      return complete({ status: 'refused', text: '', error: turn.refusal });
    if (turn.stopping && turn.calls.length === 0) return complete(STOPPED);
    if (turn.calls.length > 0 || shouldContinueAsNew(conversation)) return { type: 'continue-as-new' };
    if (conversation.state.paused) return complete(PAUSED);
    if (turn.overBudget) return complete(createBudgetOutcome(turn.overBudget));
    // A turn can be at the cap here after a retry, or after a handoff to an agent with a lower one.
    if (turn.iterations >= conversation.settings.maxIterations)
      return complete(createCapOutcome(conversation));
    logResolutionNotes(conversation);
    logAppendedMessages(conversation);
    addSteeringRequests(conversation);
    publishStatus(conversation);

    const step = await runModelStep(conversation, turn);
    if (step.type === 'retry') continue;
    if (step.type === 'ended') return complete(turn.stopping ? STOPPED : step.outcome);
    const outcome = handleModelResponse(conversation, turn, step.response);
    if (outcome) return complete(outcome);
  }
}

function addSteeringRequests(conversation: Conversation): void {
  for (const request of dequeueSteeringRequests(conversation.state)) {
    joinTurn(conversation.state, request);
    conversation.log.appendUserMessage(request);
  }
}

/** Prepares the next step. Returns the turn's outcome if there is no next step. */
function handleModelResponse(
  conversation: Conversation,
  turn: Turn,
  response: ModelResponse,
): TurnOutcome | undefined {
  const { maxIterations } = conversation.settings;
  const isAtCap = turn.iterations >= maxIterations;
  const text = getText(response.message);
  const responseError = getResponseError(response);

  if (response.plans) {
    const rejection = isAtCap
      ? createNotStarted(`the turn reached its limit of ${maxIterations} steps.`)
      : undefined;
    admitToolCalls(conversation, turn, response, rejection);
  } else if (responseError) {
    if (isAtCap || turn.repairs++ === MAX_REPAIRS)
      return { status: 'failed', error: responseError.error, text, repairNote: responseError.repairNote };
    conversation.log.appendNote(responseError.repairNote);
  } else if (!response.unfinished && (isAtCap || turn.stopping || !hasSteeringRequest(conversation.state))) {
    return { status: 'completed', text, output: response.output };
  }
  return isAtCap && !turn.refusal ? createCapOutcome(conversation) : undefined;
}

function createCapOutcome({ settings }: Conversation): TurnOutcome {
  const message = `The turn reached its limit of ${settings.maxIterations} model replies. Raise the agent's maxIterations if the task needs more.`;
  return { status: 'max_iterations', error: { code: 'max_iterations', message } };
}

/** Why a reply cannot be the answer: `repairNote` for the model, and `error` for the caller if repair fails. */
function getResponseError({
  unfinished,
  repair,
}: ModelResponse): { repairNote: string; error: TurnError } | undefined {
  if (unfinished === 'length') {
    return {
      repairNote:
        'Your reply was cut off by the output limit, and no tool call in it ran. Reply again, more briefly or in smaller calls.',
      error: {
        code: 'output_cut_off',
        message:
          "The reply was cut off by the output limit. Raise the model's maxOutputTokens, or ask for less.",
      },
    };
  }
  if (repair === undefined) return undefined;
  return {
    repairNote: `${OUTPUT_REPAIR_NOTE} ${repair}`,
    error: { code: 'invalid_output', message: `The answer does not match the output schema: ${repair}` },
  };
}

/** Returns the id of the stopped turn, if one was running. */
export function stopTurn(conversation: Conversation): string | undefined {
  const { turn } = conversation.state;
  if (!turn) return undefined;
  turn.stopping = true;
  withdrawSuspensions(conversation, turn.calls, 'the turn was stopped');
  conversation.turnScope?.cancel();
  announceCancellation();
  return turn.id;
}

/** Logs the result, gives it to the waiting updates, and starts the next queued turn. */
export function completeTurn(
  conversation: Conversation,
  turn: Turn,
  { repairNote, withdrawsInput, ...outcome }: TurnOutcome,
): TurnResult {
  const { state, log } = conversation;
  const { iterations, toolCalls, usage, timeMs, model, fallbacks, outcomeIds } = turn;
  const unresolved = state.unknownOutcomes.filter(({ id }) => outcomeIds?.includes(id));
  const result: TurnResult = {
    ...outcome,
    text: outcome.text ?? turn.text,
    iterations,
    toolCalls,
    usage,
    model,
    fallbacks,
    unknownOutcomes: unresolved.length > 0 ? unresolved : undefined,
  };
  const requestIds = [turn.id, ...turn.joined];
  const withdrawn = withdrawsInput ?? (INPUT_ERROR_CODES.includes(result.error?.code ?? '') || undefined);
  const effects = state.settings?.logsEffects && listEffects(state);
  log.append({ type: 'turn-end', requestIds, result, withdrawn, effects });
  startHookDelivery(conversation, 'onTurnEnd', { turnId: turn.id, result, logIndex: log.length - 1 });
  const { text, output, unknownOutcomes, ...metrics } = result;
  sendReport(state, { type: 'turn-ended', beganAt: turn.beganAt, ...metrics });

  for (const waiter of conversation.resultWaiters)
    if (requestIds.includes(waiter.requestId)) waiter.result = result;
  recordCompletedRequests(state, requestIds, turn.startedAt);
  const progress = { iterations, toolCalls, usage, timeMs, model, outcomeIds, text: turn.text };
  getLedger(state).lastTurn = {
    id: turn.id,
    status: result.status,
    ...(result.status === 'failed' && { progress, repairNote }),
  };
  state.turnsEnded++;
  state.idleSince = Date.now();
  delete state.turn;
  logAppendedMessages(conversation);
  startNextTurn(conversation);
  return result;
}
