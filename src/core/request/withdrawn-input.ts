// Removes from a request the input that the provider has rejected, so that later turns can succeed.
import { EMPTY_ENTRY, type Entry, type MessageEntry } from '../log';
import { RESULT_LABEL } from '../messages';
import { createToolFailure } from '../tool-result';
import { retainFiles } from './files';

const PLACEHOLDER = '(The content is omitted, since a request that held it was rejected.)';

/**
 * A withdrawn turn masks its input after the last reply. A second one in a row masks all input since
 * that reply, whatever its turn. A retry sees the input of the turn that it continues. No entry is
 * removed, so that log indices stay valid.
 */
export function maskWithdrawnInput(entries: Entry[]): Entry[] {
  const masked = entries.slice();
  let isMasking = false;
  let isRetried = false;
  let withdrawnTurnCount = 0;
  for (let index = entries.length - 1; index >= 0; index--) {
    const entry = entries[index] as Entry;
    if (entry === EMPTY_ENTRY) continue;
    if (entry.type === 'turn-start') isRetried = entry.retryOf !== undefined;
    if (entry.type === 'turn-end' && !isRetried) {
      if (entry.withdrawn) withdrawnTurnCount++;
      isMasking = entry.withdrawn === true || withdrawnTurnCount > 1;
    }
    if (entry.type !== 'message') continue;
    if (entry.message.role === 'assistant') [isMasking, withdrawnTurnCount] = [false, 0];
    else if (isMasking) masked[index] = maskMessage(entry);
  }
  return masked;
}

function maskMessage(entry: MessageEntry): Entry {
  const { message } =
    entry.message.role !== 'assistant' && entry.message.files ? retainFiles(entry, []) : entry;
  if (message.role === 'tool') {
    // The model must still know whether the call had its effect.
    const { result } = message;
    const placeholder = result.success
      ? { ...result, data: PLACEHOLDER }
      : createToolFailure(result.error.error_type, PLACEHOLDER, result.error.retry_suggested);
    return { ...entry, message: { ...message, result: placeholder } };
  }
  if (message.role !== 'user' || !message.note) return EMPTY_ENTRY;
  const [introduction, result] = message.text.split(RESULT_LABEL, 2);
  const status = result?.match(/^ \{"success":(true|false)/)?.[1];
  const text = status
    ? `${introduction}It ${status === 'true' ? 'succeeded' : 'reported an error'}. ${PLACEHOLDER}`
    : message.text;
  return { ...entry, message: { ...message, text } };
}
