// Reads a conversation's events backwards from its end, in time that does not depend on its length.
import { EventCursor, type ConversationEvent } from '../core/events';
import { EMPTY_ENTRY, maskDroppedEntries } from '../core/log';
import type { LogReader } from '../storage/log-reader';

export interface EventPageOptions {
  /** The `previous` of a later page. Default: the end of the conversation. */
  before?: string;
}

export interface EventPage {
  /** Oldest first, without those that a rewind has dropped. */
  events: ConversationEvent[];
  /** Pass it as `before` for the preceding page. Absent at the start of the conversation. */
  previous?: string;
  /** Pass it as `from` to `events()`, to continue after this page. */
  next: string;
}

const PAGE_ENTRY_COUNT = 100;

export async function readEventPage(reader: LogReader, before?: string): Promise<EventPage> {
  const maxIndex = before === undefined ? Infinity : new EventCursor(before, 'before').index;
  const { length } = await reader.query('log', { from: 0, to: 0 });
  const to = Math.min(maxIndex, length);
  const from = Math.max(0, to - PAGE_ENTRY_COUNT);
  const cursor = new EventCursor(String(from));
  const events: ConversationEvent[] = [];
  while (cursor.index < to) {
    const { entries, dropped = [] } = await reader.readPage(cursor.index, to);
    if (entries.length === 0) throw new Error(`Cannot read the log at index ${cursor.index} of ${to}.`);
    const masked = maskDroppedEntries(entries, cursor.index, dropped);
    for (const [offset, entry] of entries.entries()) {
      const entryEvents = [...cursor.readEntry(entry)];
      // A resolution stays: it can concern an earlier turn.
      if (masked[offset] !== EMPTY_ENTRY || entry.type === 'outcome-resolved') events.push(...entryEvents);
    }
  }
  return { events, previous: from > 0 ? String(from) : undefined, next: String(to) };
}
