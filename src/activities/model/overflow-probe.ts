// Servers word a context overflow in many ways, and some give no reason at all.
import type { Message } from '../../core/messages';
import type { HookRejection } from '../../core/tasks';
import { takePrefix } from '../../core/text';
import { isModelError, type ModelCall, type ModelRequest } from '../../providers/contract';
import { createBaseRequest, type ModelInput } from './model-input';
import type { RequestSender } from './send-request';
import { estimateTokens } from './token-estimate';

/** Removing fewer tokens than this is not a plausible remedy for an overflow. */
const MIN_REMOVED_TOKENS = 500;
const MAX_PROBE_RESULT_CHARS = 500;

/**
 * Tests whether compaction can remedy a rejected `request`, by sending it without the messages that a
 * summary would replace. An invalid option, schema or latest message is rejected again. The probe is
 * aborted at its first output, and its reply is never used.
 */
export async function probeWithoutHistory(
  input: ModelInput,
  request: ModelRequest,
  sendRequest: RequestSender,
  call: ModelCall,
): Promise<{ isAccepted: boolean; rejection?: HookRejection }> {
  // Stored reasoning is bound to the messages before it.
  const allMessages = createBaseRequest(input, Infinity).messages;
  const messages = getLatestInput(allMessages);
  if (sumTokens(allMessages) - sumTokens(messages) < MIN_REMOVED_TOKENS) return { isAccepted: false };
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const signal = AbortSignal.any([call.signal, controller.signal]);
  try {
    const probeCall = { signal, onText: abort, onOutput: abort };
    const { rejection } = await sendRequest('probe', { ...request, messages }, probeCall);
    return { isAccepted: !rejection, rejection };
  } catch (error) {
    call.signal.throwIfAborted();
    if (controller.signal.aborted) return { isAccepted: true };
    if (isModelError(error) && !error.retryable) return { isAccepted: false };
    throw error;
  }
}

/** The messages that the model has not answered. Tool results are truncated, and follow their calls. */
function getLatestInput(messages: readonly Message[]): Message[] {
  const replyIndex = messages.findLastIndex(({ role }) => role === 'assistant');
  if (messages[replyIndex + 1]?.role !== 'tool') return messages.slice(replyIndex + 1);
  return [{ role: 'user', text: 'Continue.', note: true }, ...messages.slice(replyIndex).map(truncateResult)];
}

function truncateResult(message: Message): Message {
  if (message.role !== 'tool') return message;
  const text = JSON.stringify(message.result);
  if (text.length <= MAX_PROBE_RESULT_CHARS) return message;
  return { ...message, result: { success: true, data: takePrefix(text, MAX_PROBE_RESULT_CHARS) } };
}

function sumTokens(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => sum + estimateTokens(message), 0);
}
