import type { ForkSnapshot } from './branching';
import type { JsonObject } from './json';
import type { LogPage } from './log';
import type { CallEnding } from './pending-calls';
import type { RetrySnapshot } from './tasks';
import type { ConversationStatus, QueuedMessage } from './status';

/** How a worker fails a query that it cannot answer safely. */
export const OVERTAKEN_QUERY = 'The conversation moved on while the query waited. Ask again.';

export interface Queries {
  status(): ConversationStatus;
  queuedMessages(): QueuedMessage[];
  log(input: { from: number; to?: number }): LogPage;
  /** A log position at or before the start of a recent request's turn. */
  locate(input: { requestId: string }): number | null;
  /** The results of `locate`, and of `log` from that index. */
  turnPage(input: { requestId: string }): { from: number; page: LogPage } | null;
  context(): JsonObject;
  /** How a recent pending call ended. */
  callEnding(input: { id: string }): CallEnding | null;
  forkSnapshot(): ForkSnapshot;
  /** The times of the entries that this run appended, from log index `from` on. */
  entryTimes(): { from: number; times: number[] };
  /** Null unless this is a one-turn run whose turn has failed. */
  retrySnapshot(): RetrySnapshot | null;
}
