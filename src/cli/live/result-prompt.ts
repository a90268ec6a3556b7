import { isPerdureError } from '../../core/errors';
import { parseExactJson } from '../../core/exact-json';
import type { Json } from '../../core/json';
import type { Conversation, PendingCall } from '../../sdk';
import { formatOneLine } from '../reports/recovery';
import { parseQuestion } from '../reports/waiting';
import { printError } from '../terminal';

/** Reads a question's answer or a client tool's output, until one is accepted or `readLine` gives undefined. */
export async function promptForResult(
  conversation: Conversation<unknown>,
  call: PendingCall,
  by: string,
  readLine: (prompt: string) => Promise<string | undefined>,
): Promise<void> {
  const isQuestion = call.reason === 'question';
  for (;;) {
    const line = await readLine(isQuestion ? 'Answer: ' : 'Result (JSON): ');
    if (line === undefined) return;
    if (!line) continue;
    try {
      const data = isQuestion ? resolveChoice(call, line) : (parseExactJson(line, String) as Json);
      const { duplicate } = await conversation.completeCall(call.id, { data, by, clientOnly: true });
      if (duplicate) printError('Another client completed the call first. Its result stands.');
      return;
    } catch (error) {
      if (error instanceof SyntaxError) printError(formatOneLine(`The result is not JSON: ${error.message}`));
      else if (isPerdureError(error) && ['invalid_input', 'too_large'].includes(error.code))
        printError(error.message);
      else throw error;
    }
  }
}

/** A choice's number stands for its text, unless that number is a choice itself. */
function resolveChoice(call: PendingCall, line: string): string {
  const { choices = [] } = parseQuestion(call);
  return (/^\d+$/.test(line) && !choices.includes(line) && choices[Number(line) - 1]) || line;
}
