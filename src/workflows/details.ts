import type { PendingApproval, UnknownOutcome } from '../core/approvals';
import type { PendingCall } from '../core/pending-calls';
import { truncateText } from '../core/text';
import type { ConversationStatus } from '../core/status';
import { toExactCodeSpan, toCodeSpan } from './markdown';

// The UI passes the details in a URL, so they have to stay small.
const MAX_ITEMS = 5;
const MAX_EXCERPT_CHARS = 2_000;

/** The Markdown of the UI's "Current Details". */
export function formatDetails(status: ConversationStatus): string {
  const {
    usage,
    turn,
    approvals,
    unknownOutcomes,
    queued,
    refusedSignal,
    modelRetry,
    lastTurnStatus,
    paused,
    pendingCalls,
    reminders,
    externalCalls,
  } = status;
  const facts = [
    `**Agent** ${toCodeSpan(status.activeAgent ?? status.agent)}`,
    `**State** ${status.state.replace('_', ' ')}`,
    turn && `**Iteration** ${turn.iterations} of ${status.maxIterations}`,
    `**Tokens** ${usage.inputTokens} in, ${usage.cacheReadTokens} cache read, ${usage.cacheWriteTokens} cache write, ${usage.outputTokens} out`,
    modelRetry &&
      `**Waiting for the model** attempt ${modelRetry.attempt} failed, the next is at ${modelRetry.nextAttemptAt}: ${toCodeSpan(truncateText(modelRetry.message, 300))}`,
    paused && `**Paused** by ${toCodeSpan(paused.by)}, at ${paused.at}`,
    ...externalCalls
      .slice(0, MAX_ITEMS)
      .map(
        ({ tool, type, taskQueue }) =>
          `**Waiting for the ${type}** of ${toCodeSpan(tool)}, on task queue ${toCodeSpan(taskQueue)}`,
      ),
    ...reminders
      .slice(0, MAX_ITEMS)
      .map(
        ({ id, dueAt, message }) =>
          `**Reminder** ${toCodeSpan(id)}, due at ${dueAt}: ${toCodeSpan(truncateText(message, 80))}`,
      ),
    lastTurnStatus === 'failed' && '**Last turn** failed',
    queued.length > 0 && `**Queued messages** ${queued.length}`,
    refusedSignal && `**Last refused signal** ${toCodeSpan(refusedSignal)}`,
  ];
  const hasMoreItems = [approvals, unknownOutcomes, pendingCalls, reminders, externalCalls].some(
    (items) => items.length > MAX_ITEMS,
  );
  return [
    facts.flatMap((fact) => (fact ? `- ${fact}` : [])).join('\n'),
    ...approvals.slice(0, MAX_ITEMS).flatMap(formatApproval),
    ...pendingCalls.slice(0, MAX_ITEMS).flatMap(formatPendingCall),
    ...unknownOutcomes.slice(-MAX_ITEMS).flatMap(formatUnknownOutcome),
    hasMoreItems && 'There are more: run the `status` query.',
  ]
    .filter(Boolean)
    .join('\n\n');
}

function formatApproval({ id, tool, arguments: text, preview, roles, expiresAt }: PendingApproval): string[] {
  const decision = { id, approved: true, by: '', roles: roles?.slice(0, 1) };
  return [
    `**Pending approval** ${toCodeSpan(tool)}, until ${expiresAt}`,
    `Arguments: ${formatExcerpt(text)}`,
    ...(preview ? [`Preview: ${formatExcerpt(preview)}`] : []),
    'To decide, put your name in `by` and send the `decide` update: ' +
      toExactCodeSpan(JSON.stringify(decision)),
  ];
}

function formatPendingCall({ id, tool, reason, arguments: text, expiresAt }: PendingCall): string[] {
  const subject = { callback: 'a callback', client: 'a client tool', question: 'an answer' }[reason];
  return [
    `**Waiting for ${subject}** ${toCodeSpan(tool)}, until ${expiresAt}`,
    `Arguments: ${formatExcerpt(text)}`,
    'To give it a result, send the `complete` update: ' + toExactCodeSpan(JSON.stringify({ id, data: null })),
  ];
}

export function formatUnknownOutcome({ id, tool, arguments: text, at }: UnknownOutcome): string[] {
  return [
    `**Unknown outcome** ${toCodeSpan(tool)}, at ${at}`,
    `Arguments: ${formatExcerpt(text)}`,
    'Once you have checked it, put your name in `by`, set `status` to `applied` or `not_applied`, and send the `resolve` update: ' +
      toExactCodeSpan(JSON.stringify({ id, status: '', by: '' })),
  ];
}

function formatExcerpt(text: string): string {
  const warning = text.length > MAX_EXCERPT_CHARS ? ' **Cut short.** The `status` query has all of it.' : '';
  return toExactCodeSpan(truncateText(text, MAX_EXCERPT_CHARS)) + warning;
}
