/** Reports on waiting turns, failed turns and unknown outcomes. */
import { truncateText } from '../../core/text';
import type { ModelRetry, Resolution, UnknownOutcome } from '../../sdk';
import { stripControlCharacters, type Style } from '../terminal';
import { formatTime } from './format';
import { describeUnknownOutcome, formatCommandLine, formatFields } from './inbox';

/** Keeps a provider's or a user's text from imitating a line of the report. */
export function formatOneLine(text: string): string {
  return stripControlCharacters(text).replace(/\s+/g, ' ');
}

export function describeModelRetry({ code, message, attempt, nextAttemptAt }: ModelRetry): string {
  return formatOneLine(
    `Attempt ${attempt} failed: ${message} (${code}). Next attempt at ${formatTime(nextAttemptAt)}.`,
  );
}

export function describeResolution(tool: string, { status, data, by, reason, at }: Resolution): string {
  const fields = formatFields({
    Outcome: status.replace('_', ' '),
    Result: data === undefined ? undefined : truncateText(JSON.stringify(data), 500),
    By: by,
    Reason: reason,
    At: formatTime(at),
  });
  return `Resolved: ${tool}\n${fields}`;
}

/** Prints the commands that resolve each unknown outcome, and the one that retries a failed turn. */
export function printRecoveryCommands(
  printLine: (text: string, style?: Style) => void,
  conversationId: string,
  { unknownOutcomes = [], canRetry }: { unknownOutcomes?: UnknownOutcome[]; canRetry: boolean },
): void {
  for (const outcome of unknownOutcomes) {
    printLine(`\nOutcome unknown: ${outcome.tool}`, 'red');
    printLine(describeUnknownOutcome(conversationId, outcome));
  }
  if (canRetry)
    printLine(`To continue the failed turn: ${formatCommandLine('retry', [conversationId])}`, 'dim');
}
