// Completes inbox entries with what only a conversation's status has.
import { isPerdureError } from '../../core/errors';
import { getOutcomeWorkflowId } from '../../core/ids';
import { readResolution } from '../../storage/outcomes';
import { isOutcomeStillOpen } from '../closed-outcomes';
import { isHookFailed } from '../failed-hooks';
import type { ClientTransport } from '../transport';
import { splitIntoBatches, toReadError } from './conversations';
import {
  createStatusReader,
  scanInbox,
  STATUS_QUERY_CONCURRENCY,
  toEntries,
  type InboxEntry,
  type InboxFilter,
  type StatusReader,
} from './inbox';

/** The current entries of up to `limit` conversations, with the approvals' arguments in full. */
export async function readFullInbox(
  transport: ClientTransport,
  filter: InboxFilter,
  limit: number,
): Promise<InboxEntry[]> {
  const readStatus = createStatusReader(transport);
  const entriesById = new Map<string, InboxEntry[]>();
  for await (const { item } of scanInbox(transport, filter, readStatus)) {
    if (entriesById.size === limit && !entriesById.has(item.conversationId)) break;
    entriesById.getOrInsert(item.conversationId, []).push(item);
  }
  return flatMapInBatches([...entriesById.values()], (entries) =>
    refreshEntries(transport, entries, readStatus).catch((error: unknown) =>
      entries.map((entry) => ({ error: toReadError(error), ...entry })),
    ),
  );
}

/** Replaces each truncated approval by the full one, and omits it if it is no longer pending. */
export function expandApprovals(entries: InboxEntry[], readStatus: StatusReader): Promise<InboxEntry[]> {
  return flatMapInBatches(entries, async (entry) => {
    if (!entry.truncated) return [entry];
    try {
      const { approvals } = await readStatus(entry.conversationId);
      return toEntries(
        entry,
        approvals.filter(({ id }) => id === entry.id),
        [],
      );
    } catch (error) {
      return [{ ...entry, error: toReadError(error) }];
    }
  });
}

/** `entries` are those of one conversation. */
async function refreshEntries(
  transport: ClientTransport,
  entries: InboxEntry[],
  readStatus: StatusReader,
): Promise<InboxEntry[]> {
  const source = entries[0]!;
  const { conversationId } = source;
  const status = await readStatus(conversationId).catch(ignoreMissingConversation);
  // The status of a terminated conversation still has the approvals that were pending.
  const approvals = entries.some(({ type }) => type === 'approval') ? (status?.approvals ?? []) : [];
  const outcomes = status?.unknownOutcomes ?? [];
  const knownIds = new Set(outcomes.map(({ id }) => id));
  const otherEntries = entries.filter(({ type, id }) => type !== 'approval' && !knownIds.has(id));
  const candidates = [...toEntries(source, approvals, outcomes), ...otherEntries];
  const isPending = await Promise.all(
    candidates.map(async ({ type, id }) => {
      if (type === 'failed-hook') return isHookFailed(transport, conversationId, id);
      if (type !== 'unknown-outcome') return true;
      if (status && !knownIds.has(id)) return isOutcomeStillOpen(transport, conversationId, id);
      return !(await readResolution(transport.temporal, getOutcomeWorkflowId(conversationId, id)));
    }),
  );
  return candidates.filter((_, index) => isPending[index]);
}

/** A query that failed in the worker is `not_found` too, but has a cause. */
function ignoreMissingConversation(error: unknown): undefined {
  if (isPerdureError(error) && error.code === 'not_found' && !error.cause) return undefined;
  throw error;
}

async function flatMapInBatches<Item>(
  items: Item[],
  read: (item: Item) => Promise<InboxEntry[]>,
): Promise<InboxEntry[]> {
  const results: InboxEntry[][] = [];
  for (const batch of splitIntoBatches(items, STATUS_QUERY_CONCURRENCY))
    results.push(...(await Promise.all(batch.map(read))));
  return results.flat();
}
