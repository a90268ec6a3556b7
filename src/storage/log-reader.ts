import { status as GrpcStatus } from '@grpc/grpc-js';
import { QueryNotRegisteredError, type Client } from '@temporalio/client';
import { PerdureError } from '../core/errors';
import type { Entry, LogPage, Segment } from '../core/log';
import { OVERTAKEN_QUERY, type Queries } from '../core/queries';
import { getGrpcCode } from '../temporal/errors';
import { retry } from '../temporal/retry';
import type { BlobStore } from './blob-store';

const QUERY_TIMEOUT_MS = 20_000;
const MAX_QUERY_RETRIES = 3;
const OVERTAKEN_RETRY_DELAY_MS = 10;

export class MissingSegmentError extends PerdureError {
  constructor(readonly segment: Segment) {
    super(
      'segment_missing',
      `Log entries ${segment.from} to ${segment.to - 1} are lost, because their segment workflow "${segment.id}" no longer exists. After a turn has failed for this reason, the next one continues without them.`,
    );
  }
}

/** Reads a conversation's log: recent entries by query, and archived pages from `blobStore`. */
export class LogReader {
  constructor(
    private readonly client: Client,
    private readonly blobStore: BlobStore,
    private readonly conversationId: string,
    private readonly options: { runId?: string; timeoutMs?: number } = {},
  ) {}

  query<Name extends keyof Queries>(
    name: Name,
    ...input: Parameters<Queries[Name]>
  ): Promise<ReturnType<Queries[Name]>> {
    const { runId, timeoutMs = QUERY_TIMEOUT_MS } = this.options;
    const handle = this.client.workflow.getHandle(this.conversationId, runId);
    let failureCount = 0;
    const getDelayMs = (error: unknown): number | undefined => {
      // Temporal reports any failed query as unregistered, and an interrupted one as cancelled.
      const hasFailed = error instanceof QueryNotRegisteredError;
      // Only `timeoutMs` bounds the retries of a query that raced with a workflow task.
      if (hasFailed && error.message.includes(OVERTAKEN_QUERY)) return OVERTAKEN_RETRY_DELAY_MS;
      const isRetryable = hasFailed || getGrpcCode(error) === GrpcStatus.CANCELLED;
      return isRetryable && ++failureCount <= MAX_QUERY_RETRIES ? 0 : undefined;
    };
    return this.client.withDeadline(Date.now() + timeoutMs, () =>
      retry(() => handle.query<ReturnType<Queries[Name]>, typeof input>(name, ...input), { getDelayMs }),
    );
  }

  /** At most about a megabyte of entries from index `from`, and the log's total length. */
  async readPage(from: number, to?: number): Promise<Omit<LogPage, 'segment'>> {
    const { segment, ...page } = await this.query('log', { from, to });
    if (!segment) return page;
    const archived = await this.blobStore.get<Entry[]>(segment.id).catch((error: unknown) => {
      throw this.blobStore.isNotFoundError(error) ? new MissingSegmentError(segment) : error;
    });
    return {
      ...page,
      entries: archived.slice(from - segment.from, to === undefined ? undefined : to - segment.from),
    };
  }

  /** `to` defaults to the log's length at the first page. */
  async *readPages(from: number, to?: number): AsyncGenerator<Entry[]> {
    while (from < (to ?? Infinity)) {
      const { entries, length } = await this.readPage(from, to);
      if (entries.length === 0 && to !== undefined)
        throw new Error(`Cannot read the log up to index ${to}: its length is ${length}.`);
      to ??= length;
      from += entries.length;
      yield entries;
    }
  }

  async readEntries(from: number, to?: number): Promise<Entry[]> {
    return (await Array.fromAsync(this.readPages(from, to))).flat();
  }
}
