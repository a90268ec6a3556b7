/** Reports on pending calls, reminders, and activity and workflow tools. */
import type { ExternalCall, PendingCall, Reminder } from '../../sdk';
import { print, type Style } from '../terminal';
import { formatTime } from './format';
import { formatCommandLine, formatFields } from './inbox';
import { formatOneLine } from './recovery';
import { printTable } from './table';

const SUBJECTS = { callback: 'a callback', client: "the client's result", question: 'an answer' };

export function parseQuestion(call: PendingCall): { question: string; choices?: string[] } {
  return JSON.parse(call.arguments) as { question: string; choices?: string[] };
}

export function printPendingCall(printLine: (text: string, style?: Style) => void, call: PendingCall): void {
  const suffix = call.background ? ', in the background' : '';
  printLine(`${call.tool} waits for ${SUBJECTS[call.reason]}${suffix}`, 'yellow');
  const { question, choices = [] } = call.reason === 'question' ? parseQuestion(call) : {};
  printLine(
    formatFields({
      Question: question,
      Choices:
        choices.map((choice, index) => `${index + 1}. ${formatOneLine(choice)}`).join('\n') || undefined,
      Arguments: question === undefined ? call.arguments : undefined,
      Expires: formatTime(call.expiresAt),
    }),
  );
}

export function formatCompletionCommand(conversationId: string, { id, reason }: PendingCall): string {
  const result = reason === 'question' ? ['--text', 'ANSWER'] : ['--data', 'JSON'];
  return formatFields({ Complete: formatCommandLine('complete', [conversationId, id], result) });
}

export function printPendingCalls(conversationId: string, calls: PendingCall[]): void {
  for (const call of calls) {
    printPendingCall(print, call);
    print(`${formatCompletionCommand(conversationId, call)}\n`);
  }
}

export function printReminders(reminders: Reminder[]): void {
  printTable([
    ['REMINDER', 'DUE', 'AUTHOR', 'BY', 'MESSAGE'],
    ...reminders.map(({ id, dueAt, author, by, message }) => [id, formatTime(dueAt), author, by, message]),
  ]);
}

export function describeExternalCall({ tool, type, taskQueue, hasWorker }: ExternalCall): string {
  const warning = hasWorker === false ? ' No worker polls that queue: start one.' : '';
  return formatOneLine(`${tool} waits for its ${type} on task queue "${taskQueue}".${warning}`);
}
