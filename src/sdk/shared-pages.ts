import { QueryNotRegisteredError } from '@temporalio/client';
import type { LogReader } from '../storage/log-reader';

/** A page can be a megabyte, so an idle watch must not retain it. */
const PAGE_TTL_MS = 1_000;

type Page = Awaited<ReturnType<LogReader['readPage']>>;

/** Shares the queries of one version of a log between its readers. Each query is a billable action. */
export class SharedPages {
  private readonly pages = new Map<number, Promise<Page>>();
  private readonly startIndices = new Map<string, Promise<number | null>>();

  constructor(private readonly reader: LogReader) {}

  readPage(from: number): Promise<Page> {
    return this.pages.getOrInsertComputed(from, () =>
      this.scheduleEviction(from, this.reader.readPage(from)),
    );
  }

  /** The result of the `locate` query. The same query fetches the page at that index. */
  locateTurn(requestId: string): Promise<number | null> {
    return this.startIndices.getOrInsertComputed(requestId, () => {
      const startIndex = this.queryTurnPage(requestId);
      const evict = (): boolean => this.startIndices.delete(requestId);
      startIndex.then(() => setTimeout(evict, PAGE_TTL_MS).unref(), evict);
      return startIndex;
    });
  }

  private async queryTurnPage(requestId: string): Promise<number | null> {
    try {
      const located = await this.reader.query('turnPage', { requestId });
      if (!located) return null;
      const { from, page } = located;
      if (!page.segment) this.pages.set(from, this.scheduleEviction(from, Promise.resolve(page)));
      return from;
    } catch (error) {
      // A worker of release 0.1.0 has no `turnPage` query.
      if (error instanceof QueryNotRegisteredError) return this.reader.query('locate', { requestId });
      throw error;
    }
  }

  /** Only the log's last page is retained, so that reading a long log takes constant memory. */
  private scheduleEviction(from: number, page: Promise<Page>): Promise<Page> {
    const evict = (): boolean => this.pages.delete(from);
    page.then(
      ({ entries, length }) =>
        from + entries.length < length ? evict() : setTimeout(evict, PAGE_TTL_MS).unref(),
      evict,
    );
    return page;
  }
}
