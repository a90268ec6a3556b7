import { Semaphore } from 'async-mutex';
import { isPerdureError, type ErrorCode } from '../../core/errors';
import type { TurnError } from '../../core/turn-result';
import type { Conversation, ListFilter, PerdureClient, TurnResult, TurnStatus } from '../../sdk';
import { EXIT_CODES } from '../exit-codes';
import { describeModelRetry, formatOneLine } from '../reports/recovery';
import { print, printJson, printNotice } from '../terminal';
import { withClient } from '../with-client';

export interface RetryFailedOptions extends Pick<ListFilter, 'agent' | 'tenant' | 'user'> {
  /** The maximum age of a failure, in milliseconds. */
  since: number;
  concurrency?: number;
  json?: boolean;
}

interface RetryReport extends Pick<TurnResult, 'unknownOutcomes'> {
  conversationId: string;
  status: TurnStatus | 'awaiting_approval' | 'awaiting_completion' | 'skipped';
  error?: TurnError;
}

const DEFAULT_CONCURRENCY = 10;
/** The conversation has changed since it was listed, or accepts no more turns. */
const SKIPPED_ERROR_CODES: ErrorCode[] = ['nothing_to_retry', 'busy', 'closed', 'not_found'];
const ACCEPTED_STATUSES: RetryReport['status'][] = [
  'completed',
  'awaiting_approval',
  'awaiting_completion',
  'skipped',
];

/** Retries each matching conversation once, prints a summary and sets the exit code. */
export async function retryFailedTurns(options: RetryFailedOptions): Promise<void> {
  const { concurrency = DEFAULT_CONCURRENCY, json } = options;
  const reports = await withClient(async (client) => {
    // A retry changes the list's order, so the list is read to its end first.
    const ids = await listFailedIds(client, options);
    const semaphore = new Semaphore(concurrency);
    return Promise.all(
      ids.map(async (id) => {
        const report = await semaphore.runExclusive(() => retryConversation(client.open(id)));
        if (!json) printReport(report);
        return report;
      }),
    );
  });
  const counts: Partial<Record<RetryReport['status'], number>> = {};
  for (const { status } of reports) counts[status] = (counts[status] ?? 0) + 1;
  const summary = Object.entries(counts).map(([status, count]) => `${count} ${status}`);
  if (json) printJson({ counts, conversations: reports });
  else print(summary.length > 0 ? `Total: ${summary.join(', ')}.` : 'No turn failed in that period.');
  if (reports.some(({ status }) => !ACCEPTED_STATUSES.includes(status))) process.exitCode = EXIT_CODES.failed;
}

async function listFailedIds(
  client: PerdureClient,
  { since, agent, tenant, user }: RetryFailedOptions,
): Promise<string[]> {
  const earliestTime = Date.now() - since;
  const ids = new Set<string>();
  let cursor: string | undefined;
  do {
    const page = await client.listPage({ lastTurnStatus: 'failed', agent, tenant, user, cursor });
    for (const { id, lastTurnEndedAt, closedAt, startedAt, rejected, error } of page.items) {
      if (error) printNotice(formatOneLine(`${id} cannot be read: ${error.message}`), 'yellow');
      else if (!rejected && Date.parse(lastTurnEndedAt ?? closedAt ?? startedAt) >= earliestTime) ids.add(id);
    }
    cursor = page.nextCursor;
  } while (cursor);
  return [...ids];
}

async function retryConversation(conversation: Conversation): Promise<RetryReport> {
  const conversationId = conversation.id;
  try {
    const turn = await conversation.retry();
    for await (const event of turn.events()) {
      if (event.type === 'model-retry')
        printNotice(`${formatOneLine(conversationId)}: ${describeModelRetry(event)}`, 'yellow');
      // An approval or a pending call can take days, and would hold a slot of the semaphore.
      if (event.type === 'approval-requested' && !event.approval.background)
        return { conversationId, status: 'awaiting_approval' };
      if (event.type === 'call-suspended' && !event.call.background)
        return { conversationId, status: 'awaiting_completion' };
    }
    const { status, error, unknownOutcomes } = await turn.result();
    return { conversationId, status, error, unknownOutcomes };
  } catch (error) {
    if (!isPerdureError(error)) throw error;
    const status = SKIPPED_ERROR_CODES.includes(error.code) ? 'skipped' : 'failed';
    return { conversationId, status, error: { code: error.code, message: error.message } };
  }
}

function printReport({ conversationId, status, error, unknownOutcomes }: RetryReport): void {
  const cause = error ? `: ${error.message} (${error.code})` : '';
  const remedy = unknownOutcomes ? ' An outcome is unknown: see `perdure approvals`.' : '';
  print(
    formatOneLine(`${conversationId} ${status}${cause}${remedy}`),
    status === 'completed' ? undefined : 'yellow',
  );
}
