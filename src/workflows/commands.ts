// The commands that apply to the conversation as a whole: `send`, `retry` and `close`.
import { uuid4 } from '@temporalio/workflow';
import { PerdureError } from '../core/errors';
import { getOwner } from '../core/owner';
import type { RetryInput, SendInput } from '../core/wire';
import type { Conversation } from './conversation';
import {
  checkQueueCapacity,
  enqueueRequest,
  hasOtherContent,
  isKnownRequest,
  recordRequestContent,
} from './message-queue';
import { addReminder, cancelReminder, checkReminderCapacity } from './reminders';
import { checkOpen } from './takeover';
import { answerQuestion, findOpenQuestion } from './tool-calls/completions';
import { listOpenCalls, type State, type SuspendableCall } from './state';
import { closeSubagents } from './tool-calls/executors/child-workflow';
import { withdrawSuspensions } from './tool-calls/suspensions';
import { joinTurn, startNextTurn, stopTurn } from './turn';

/** Throws if the message cannot be accepted. Changes no state. */
export function checkSend(conversation: Conversation, send: SendInput): void {
  const { state } = conversation;
  const owner = getOwner(state.context);
  if ((send.tenant ?? owner.tenant) !== owner.tenant || (send.user ?? owner.user) !== owner.user) {
    throw new PerdureError(
      'wrong_owner',
      'This conversation has another owner. Use another conversation id.',
    );
  }
  if ((send.agent ?? state.agent) !== state.agent) {
    throw new PerdureError(
      'wrong_agent',
      `This conversation is with agent "${state.agent}". Use that agent, or another conversation id.`,
    );
  }
  if (send.requestId !== undefined && isKnownRequest(state, send.requestId)) return;
  if (findAnsweredQuestion(conversation, send)) return;
  checkOpen(state);
  if (send.delayMs !== undefined) return checkReminderCapacity(state, [send.message, send.files]);
  if (!state.turn) return;
  if (send.whenBusy === 'reject')
    throw new PerdureError('busy', 'A turn is under way. Send again when it has ended.');
  checkQueueCapacity(state, send);
}

function findAnsweredQuestion(
  conversation: Conversation,
  { author = 'user', delayMs, whenBusy }: SendInput,
): SuspendableCall | undefined {
  return author === 'user' && delayMs === undefined && whenBusy !== 'interrupt'
    ? findOpenQuestion(conversation)
    : undefined;
}

/** Whether the request id is in use for another message. A retry has no `message`. */
export function isConflictingRequest(state: State, { requestId, ...content }: Partial<SendInput>): boolean {
  return (
    requestId !== undefined && isKnownRequest(state, requestId) && hasOtherContent(state, requestId, content)
  );
}

/** Returns the request id. A known request is not queued again. */
export function acceptMessage(conversation: Conversation, send: SendInput): string {
  const { state } = conversation;
  const id = send.requestId ?? uuid4();
  if (isKnownRequest(state, id)) return id;
  const { message, files, stream, whenBusy, by, delayMs } = send;
  const author = send.author === 'user' ? undefined : send.author;
  recordRequestContent(state, id, send);
  delete state.consecutiveReminders;
  const steer = whenBusy === 'steer' || undefined;
  const interrupts = whenBusy === 'interrupt';
  const request = { id, message, files, stream, seen: state.turnsEnded, steer, author, by };
  const question = findAnsweredQuestion(conversation, send);
  if (question) {
    joinTurn(state, request);
    answerQuestion(conversation, question, request);
    return id;
  }
  if (delayMs !== undefined) {
    addReminder(conversation, { ...request, dueAt: Date.now() + Math.ceil(delayMs) });
    return id;
  }
  enqueueRequest(state, request, { atFront: interrupts });
  if (interrupts) stopTurn(conversation);
  startNextTurn(conversation);
  return id;
}

/** Throws unless the last turn can be continued. Changes no state. */
export function checkRetry(state: State, { requestId }: RetryInput): void {
  if (requestId !== undefined && isKnownRequest(state, requestId)) return;
  if (state.turn)
    throw new PerdureError('busy', 'A turn is running. Only a turn that has failed can be retried.');
  if (state.closing)
    throw new PerdureError('closed', 'This conversation is closed. Use another conversation id.');
  if (state.rejected) {
    throw new PerdureError(
      'nothing_to_retry',
      "This conversation's start was rejected, so it has no turn to continue. Start it again.",
    );
  }
  const status = state.ledger?.lastTurn?.status;
  if (status !== 'failed') {
    const cause = status ? `The last turn ended as "${status}"` : 'This conversation has no turn';
    throw new PerdureError(
      'nothing_to_retry',
      `${cause}, and only a failed turn can be retried. Send a message instead.`,
    );
  }
}

/** Starts a turn that continues the failed one, and returns its id. */
export function acceptRetry(conversation: Conversation, { requestId, stream }: RetryInput): string {
  const { state } = conversation;
  const id = requestId ?? uuid4();
  if (isKnownRequest(state, id)) return id;
  recordRequestContent(state, id, {});
  enqueueRequest(state, { id, retryOf: state.ledger!.lastTurn!, stream });
  startNextTurn(conversation);
  return id;
}

/** Rejects later messages. Accepted messages still get their turns. */
export function closeConversation(conversation: Conversation): void {
  const { state } = conversation;
  state.closing = true;
  closeSubagents(conversation);
  for (const scope of conversation.externalScopes) scope.cancel();
  for (const { id } of state.delayed ?? []) cancelReminder(conversation, id);
  withdrawSuspensions(conversation, listOpenCalls(state), 'the conversation was closed');
  startNextTurn(conversation);
}
