import { getToolCalls, type Message } from '../../../core/messages';
import { findResultIds } from '../../../core/result-ids';
import { truncateText } from '../../../core/text';

const MAX_SOURCE_CHARS = 120;

/**
 * Adds a line to `previousLines` for each `result_id` in `messages`, so that the ids do not depend on what
 * a summary retains. Returns the newest lines that fit in `maxChars`, or `undefined` if there are none.
 */
export function updateResultIndex(
  previousLines: readonly string[],
  messages: readonly Message[],
  maxChars: number,
): string[] | undefined {
  const lines = [...previousLines];
  const callsById = new Map<string, string>();
  for (const message of messages) {
    if (message.role === 'assistant') {
      for (const call of getToolCalls(message)) callsById.set(call.id, `${call.name} ${call.arguments}`);
      continue;
    }
    const source = message.role === 'tool' ? (callsById.get(message.callId) ?? message.name) : message.text;
    for (const resultId of findResultIds(message))
      lines.push(`${resultId}: ${truncateText(source, MAX_SOURCE_CHARS).replace(/\s+/g, ' ')}`);
  }
  let chars = 0;
  const newestLines = [...new Set(lines.toReversed())].filter((line) => (chars += line.length) <= maxChars);
  return newestLines.length > 0 ? newestLines.toReversed() : undefined;
}
