// Connects the wire contract's updates, signals and queries to the conversation.
import {
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  log,
  setHandler,
  type ApplicationFailure,
} from '@temporalio/workflow';
import { PerdureError } from '../core/errors';
import { createOutcomeNotFoundError } from '../core/outcomes';
import type { Queries } from '../core/queries';
import type { TurnResult } from '../core/turn-result';
import { isObject } from '../core/json';
import {
  parseAppend,
  parseComplete,
  parseId,
  parseTakeover,
  parseDecide,
  parseLocate,
  parseLogQuery,
  parseRetry,
  parseRewind,
  parseSend,
} from '../core/validate';
import type { Commands, SendInput, TurnReceipt } from '../core/wire';
import { setCommandHandler, type Command } from './command-handler';
import {
  acceptMessage,
  acceptRetry,
  checkRetry,
  checkSend,
  closeConversation,
  isConflictingRequest,
} from './commands';
import type { Conversation } from './conversation';
import { isPendingRequest, listQueuedMessages, locateRequest } from './message-queue';
import { hasLaterCompletion, hasModelRetries, hasRequestConflicts, hasRewind } from './patches';
import { RELAY_SIGNAL, type RelayEvent } from './relay';
import { handleRelayEvent } from './relay-handler';
import { setResolutionHandlers } from './resolution-handlers';
import { getRetrySnapshot } from './restore';
import { checkRewind, rewindConversation } from './rewind';
import { getForkSnapshot } from './fork';
import { getStatus, publishStatus } from './status';
import { cancelReminder, checkCancelReminder } from './reminders';
import { appendMessage, checkAppend, checkOpen, pauseConversation, resumeConversation } from './takeover';
import { applyAmendment, applyDecision, checkDecision } from './tool-calls/approvals';
import { applyCompletion, findCompletionTarget, getCallEnding } from './tool-calls/completions';
import { checkResolution } from './tool-calls/result-hooks';
import { isUnresolved, receiveResolution, resolveOutcome } from './tool-calls/unknown-outcomes';
import { startNextTurn, stopTurn } from './turn';

/** A run accepts 10 concurrent updates, and `stop` and `decide` must always be accepted. */
const MAX_RESULT_WAITERS = 4;

export function setHandlers(conversation: Conversation): void {
  const { state } = conversation;
  const ignoreInput = (): undefined => undefined;
  const onSignalRejected = (name: string, error: ApplicationFailure): void => {
    state.refusedSignal = `${name}: ${error.message}`;
    log.warn('Refused a signal', { signal: name, code: error.type });
    publishStatus(conversation);
  };
  const setCommand = <Input, Output>(name: keyof Commands, command: Command<Input, Output>): void =>
    setCommandHandler(name, command, onSignalRejected);
  // Release 0.1.0 accepted a conflicting update. Validators do not run on replay, so they need no patch.
  const checkRequestId = (input: Partial<SendInput>, phase: string): void => {
    if (phase === 'update' || !isConflictingRequest(state, input)) return;
    if (phase === 'signal' && !hasRequestConflicts()) return;
    throw new PerdureError(
      'id_conflict',
      `Request id "${input.requestId}" was used for another message in this conversation. Use a new request id.`,
    );
  };

  const enableIfUsed =
    (...keys: string[]) =>
    (input: unknown): boolean =>
      !(isObject(input) && keys.some((key) => (input[key] ?? undefined) !== undefined)) ||
      hasLaterCompletion();
  // The first status is published once the agent has been prepared.
  const publishIfPrepared = (): void => state.settings && publishStatus(conversation);
  const continueConversation = (): void => {
    startNextTurn(conversation);
    publishIfPrepared();
  };

  setCommand('send', {
    description: 'Send a message: {"message": "…"}',
    parse: parseSend,
    isEnabled: enableIfUsed('author', 'by', 'delayMs'),
    isReleased: true,
    check: (send, phase) => {
      checkSend(conversation, send);
      checkRequestId(send, phase);
    },
    apply: (send) => {
      const requestId = acceptMessage(conversation, send);
      if (send.delayMs !== undefined) publishIfPrepared();
      return requestId;
    },
    getResult: (requestId) => waitForTurnResult(conversation, requestId),
  });
  setCommand('retry', {
    description: 'Continue the last turn, if it failed',
    parse: parseRetry,
    isEnabled: hasModelRetries,
    check: (retry, phase) => {
      checkRetry(state, retry);
      checkRequestId(retry, phase);
    },
    apply: (retry) => acceptRetry(conversation, retry),
    getResult: (requestId) => waitForTurnResult(conversation, requestId),
  });
  setCommand('decide', {
    description:
      'Approve or deny a call: {"id": "…", "approved": true, "by": "…", "roles": [], "reason": "…"}',
    parse: parseDecide,
    check: (decision) => checkDecision(conversation, decision),
    isEnabled: enableIfUsed('arguments'),
    isReleased: true,
    apply: (decision) => {
      if (decision.arguments !== undefined)
        return applyAmendment(conversation, decision).then(continueConversation);
      applyDecision(conversation, decision);
      return startNextTurn(conversation);
    },
  });
  setCommand('complete', {
    description:
      'Give a pending call its result: {"id": "…", "data": …} or {"id": "…", "error": {"type": "…", "message": "…"}}',
    parse: parseComplete,
    isEnabled: hasLaterCompletion,
    check: (completion) => findCompletionTarget(conversation, completion),
    apply: (completion) => applyCompletion(conversation, completion).finally(continueConversation),
  });
  setCommand('cancelReminder', {
    description: 'Cancel a reminder: {"id": "…"}',
    parse: parseId,
    isEnabled: hasLaterCompletion,
    check: ({ id }) => checkCancelReminder(state, id),
    apply: ({ id }) => {
      cancelReminder(conversation, id);
      publishIfPrepared();
    },
  });
  setCommand('pause', {
    description: 'Stop the turn, and store messages without answering them: {"by": "…"}',
    parse: parseTakeover,
    isEnabled: hasLaterCompletion,
    check: () => checkOpen(state),
    apply: (input) => {
      const turnId = pauseConversation(conversation, input);
      publishIfPrepared();
      return { turnId };
    },
  });
  setCommand('resume', {
    description: 'Let the model answer again: {"by": "…"}',
    parse: parseTakeover,
    isEnabled: hasLaterCompletion,
    check: () => checkOpen(state),
    apply: (input) => {
      resumeConversation(conversation, input);
      publishIfPrepared();
    },
  });
  setCommand('append', {
    description: 'Add a message without a turn: {"text": "…", "author": "staff", "by": "…"}',
    parse: parseAppend,
    isEnabled: hasLaterCompletion,
    check: (input, phase) => {
      checkAppend(state, input);
      checkRequestId({ requestId: input.requestId, message: input.text, author: input.author }, phase);
    },
    apply: (input) => appendMessage(conversation, input),
  });
  setCommand('rewind', {
    description: 'Drop a turn and all later ones from the transcript: {"beforeTurn": "…"}',
    parse: parseRewind,
    isEnabled: hasRewind,
    check: () => checkRewind(state),
    apply: (input) => rewindConversation(conversation, input).then(publishIfPrepared),
  });
  setResolutionHandlers({
    isUnresolved: (id) => isUnresolved(state, id),
    onCommand: (received) =>
      checkResolution(conversation, received, (resolution) => {
        // Another resolution may have arrived while the hook ran.
        if (!isUnresolved(state, resolution.id)) throw createOutcomeNotFoundError(resolution.id);
        resolveOutcome(conversation, resolution);
        publishStatus(conversation);
      }),
    onSignal: (received) =>
      checkResolution(conversation, received, (resolution) => {
        const { length } = conversation.log;
        receiveResolution(conversation, resolution);
        if (conversation.log.length > length) publishStatus(conversation);
      }),
    onSignalRejected,
  });
  setCommand('stop', {
    description: 'End the current turn',
    parse: ignoreInput,
    apply: () => ({ turnId: stopTurn(conversation) }),
  });
  setCommand('close', {
    description: 'Take no more messages, and end after the accepted ones',
    parse: ignoreInput,
    apply: () => closeConversation(conversation),
  });
  setHandler(
    defineSignal<[RelayEvent, string]>(RELAY_SIGNAL),
    (event, senderId) => handleRelayEvent(conversation, event, senderId),
    { description: 'Used between a conversation and its subagents' },
  );

  const queries: Queries = {
    status: () => getStatus(conversation),
    log(input) {
      const { from = 0, to } = parseLogQuery(input);
      return conversation.log.readPage(from, to);
    },
    locate: (input) => locateRequest(state, parseLocate(input).requestId) ?? null,
    turnPage(input) {
      const from = locateRequest(state, parseLocate(input).requestId);
      return from === undefined ? null : { from, page: conversation.log.readPage(from) };
    },
    context: () => state.context,
    queuedMessages: () => listQueuedMessages(state),
    callEnding: (input) => getCallEnding(state, parseId(input).id) ?? null,
    forkSnapshot: () => getForkSnapshot(conversation),
    entryTimes: () => conversation.log.getEntryTimes(),
    retrySnapshot: () => getRetrySnapshot(conversation),
  };
  for (const [name, query] of Object.entries(queries))
    setHandler(defineQuery<unknown, [never]>(name), query as () => unknown);
}

async function waitForTurnResult(conversation: Conversation, requestId: string): Promise<TurnReceipt> {
  const { resultWaiters, state } = conversation;
  if (resultWaiters.size >= MAX_RESULT_WAITERS || !isPendingRequest(state, requestId)) return { requestId };
  const waiter: { requestId: string; result?: TurnResult } = { requestId };
  resultWaiters.add(waiter);
  await CancellationScope.nonCancellable(() =>
    condition(() => waiter.result !== undefined || conversation.isDraining),
  );
  resultWaiters.delete(waiter);
  return waiter;
}
