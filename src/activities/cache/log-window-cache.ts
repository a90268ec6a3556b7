import type { Context } from '@temporalio/activity';
import type { Entry } from '../../core/log';
import type { LogOffer, LogWindow } from '../../core/tasks';
import { getWorkflowExecution } from '../workflow-execution';
import { readWindow } from './missing-segments';
import { readWithRetry } from './read-with-retry';
import type { SizedCache } from './sized-cache';

interface CachedWindow {
  from: number;
  entries: Entry[];
  /**
   * Set by a local activity. Its entries from `provisional.from` on may come from a workflow task that then
   * fails, and whose next attempt logs other entries at the same indices.
   */
  provisional?: { from: number; offer: string };
}

/** Drops the provisional entries of `cached`, unless `window` names the offer that they came from. */
function selectValidEntries(cached: CachedWindow, { offer, localOffer }: LogWindow): Entry[] {
  const { from, entries, provisional } = cached;
  return !provisional || provisional.offer === offer || provisional.offer === localOffer
    ? entries
    : entries.slice(0, Math.max(0, provisional.from - from));
}

/** For each run, the log range of its last model call, and the entries that the workflow prefetched for its next. */
export class LogWindowCache {
  readonly reads = { hits: 0, misses: 0 };

  constructor(private readonly cache: SizedCache) {}

  storePrefetchedRange(runId: string, range: LogOffer): void {
    this.cache.set(`prefetch:${runId}`, range, range.entries);
  }

  /** A prefetched range is used only by the activity that names its offer. */
  async getEntries(activity: Context, window: LogWindow): Promise<Entry[]> {
    const { from, to, offer, previousRun } = window;
    const { runId } = getWorkflowExecution(activity);
    const cached =
      this.cache.get<CachedWindow>(`window:${runId}`) ??
      this.cache.remove<CachedWindow>(`window:${previousRun}`);
    let entries =
      cached && cached.from <= from
        ? selectValidEntries(cached, window).slice(from - cached.from, to - cached.from)
        : [];
    const cachedEnd = from + entries.length;
    if (cachedEnd < to) {
      const prefetched = this.cache.remove<LogOffer>(`prefetch:${runId}`);
      const isHit = prefetched?.offer === offer && prefetched.from <= cachedEnd;
      this.reads[isHit ? 'hits' : 'misses']++;
      entries = isHit
        ? entries.concat(prefetched.entries.slice(cachedEnd - prefetched.from))
        : await readWithRetry(activity, (reader) => readWindow(reader, entries, cachedEnd, to));
    }
    const recordedEnd = Math.min(cachedEnd, cached?.provisional?.from ?? cachedEnd);
    const provisional = activity.info.isLocal ? { from: recordedEnd, offer } : undefined;
    this.cache.set(`window:${runId}`, { from, entries, provisional } satisfies CachedWindow, entries);
    return entries;
  }

  evictRun(runId: string): void {
    this.cache.remove(`window:${runId}`);
    this.cache.remove(`prefetch:${runId}`);
  }
}
