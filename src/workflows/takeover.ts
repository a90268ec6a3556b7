// A person takes over from the model: `pause`, `appendMessage` and `resume`.
import { uuid4 } from '@temporalio/workflow';
import { PerdureError } from '../core/errors';
import type { AppendInput, TakeoverInput } from '../core/wire';
import type { Conversation } from './conversation';
import {
  checkQueueCapacity,
  isKnownRequest,
  recordCompletedRequests,
  recordRequestContent,
} from './message-queue';
import type { State } from './state';
import { logAppendedMessages, stopTurn } from './turn';

export function checkOpen(state: State): void {
  if (!state.keepOpen)
    throw new PerdureError(
      'closed',
      'This conversation was started for one turn only. Use another conversation id.',
    );
  if (state.closing)
    throw new PerdureError('closed', 'This conversation is closed. Use another conversation id.');
}

/** Stops the running turn, and returns its id. Until `resume`, each message is logged, and its turn ends as `paused`. */
export function pauseConversation(conversation: Conversation, { by }: TakeoverInput): string | undefined {
  const { state, log } = conversation;
  if (state.paused) return undefined;
  state.paused = { by, at: new Date().toISOString() };
  log.append({ type: 'paused', ...state.paused });
  return stopTurn(conversation);
}

export function resumeConversation({ state, log }: Conversation, { by }: TakeoverInput): void {
  if (!state.paused) return;
  delete state.paused;
  log.append({ type: 'resumed', by, at: new Date().toISOString() });
}

export function checkAppend(state: State, { requestId, text }: AppendInput): void {
  if (requestId !== undefined && isKnownRequest(state, requestId)) return;
  checkOpen(state);
  checkQueueCapacity(state, { message: text });
}

/** Logs the message without starting a turn. A running turn logs it between two steps. */
export function appendMessage(
  conversation: Conversation,
  { requestId, text, author, by }: AppendInput,
): void {
  const { state, log } = conversation;
  const id = requestId ?? uuid4();
  if (isKnownRequest(state, id)) return;
  recordRequestContent(state, id, { message: text, author });
  recordCompletedRequests(state, [id], log.length);
  (state.appended ??= []).push({ id, message: text, author, by });
  state.idleSince = Date.now();
  if (!state.turn) logAppendedMessages(conversation);
}
