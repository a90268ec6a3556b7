import type { Message } from './messages';

const RESULT_ID_PATTERN = /\{"truncated":true,"result_id":"(\w{1,40})"/g;

/** The result of a background call, or a late one, is in a note. */
export function findResultIds(message: Message): string[] {
  if (message.role !== 'tool' && !(message.role === 'user' && message.note)) return [];
  const text = message.role === 'tool' ? JSON.stringify(message.result) : message.text;
  return Array.from(text.matchAll(RESULT_ID_PATTERN), ([, resultId]) => resultId!);
}
