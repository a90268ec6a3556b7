import { useState } from 'preact/hooks';
import { appendQuery, getJson } from '../api';
import { useResource, type Resource } from '../hooks/use-resource';
import type { InboxEntry } from '../types';

const POLL_INTERVAL_MS = 2_000;
const FIRST_PAGE_SIZE = 100;
const PAGE_SIZE = 1_000;

export function getEntryKey({ user, conversationId, id }: InboxEntry): string {
  return JSON.stringify([user, conversationId, id]);
}

/** The whole inbox, nearest deadline first. During the first load, `data` has the pages that have arrived. */
export function useInbox(): Resource<InboxEntry[]> & { isComplete: boolean } {
  const [partialEntries, setPartialEntries] = useState<InboxEntry[]>();
  const inbox: Resource<InboxEntry[]> = useResource(async (signal) => {
    const entries = new Map<string, InboxEntry>();
    let cursor: string | undefined;
    for (let limit = inbox.data ? PAGE_SIZE : FIRST_PAGE_SIZE; ; limit = PAGE_SIZE) {
      const path = appendQuery('inbox', { limit, cursor, fullArguments: 'false' });
      const page = await getJson<{ items: InboxEntry[]; nextCursor?: string }>(path, signal);
      for (const entry of page.items) entries.set(getEntryKey(entry), entry);
      cursor = page.nextCursor;
      if (!cursor) return sortEntries(entries.values());
      if (!inbox.data) setPartialEntries(sortEntries(entries.values()));
    }
  }, POLL_INTERVAL_MS);
  return { ...inbox, data: inbox.data ?? partialEntries, isComplete: inbox.data !== undefined };
}

/** Only approvals have a deadline. The other entries follow them, oldest first. */
function sortEntries(entries: Iterable<InboxEntry>): InboxEntry[] {
  const getSortKey = (entry: InboxEntry): string =>
    (entry.type === 'approval' ? `0${entry.expiresAt}` : `1${'at' in entry ? entry.at : ''}`) + entry.id;
  return [...entries].sort((first, second) => (getSortKey(first) < getSortKey(second) ? -1 : 1));
}
