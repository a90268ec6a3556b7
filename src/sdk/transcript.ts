import type { ApprovalRecord } from '../core/approvals';
import { PerdureError } from '../core/errors';
import { formatEntryTime, indexMessages, maskDroppedEntries, type Entry } from '../core/log';
import type { Message } from '../core/messages';
import { truncateText } from '../core/text';
import type { LogReader } from '../storage/log-reader';

export type TranscriptMessage = Message & {
  /** ISO 8601. Absent if release 0.1.0 stored the message. */
  at?: string;
};

export interface TranscriptPage {
  messages: TranscriptMessage[];
  /** Absent on the last page. */
  next?: string;
}

export async function readTranscript(reader: LogReader): Promise<TranscriptMessage[]> {
  return extractMessages(maskDroppedEntries(await reader.readEntries(0), 0));
}

export async function readTranscriptPage(reader: LogReader, from = '0'): Promise<TranscriptPage> {
  if (!/^\d{1,12}$/.test(from))
    throw new PerdureError(
      'invalid_input',
      `Invalid "from" value ${JSON.stringify(truncateText(String(from), 40))}: expected the "next" field of the previous page.`,
    );
  const start = Number(from);
  let entries: Entry[] = [];
  for (;;) {
    const page = await reader.readPage(start + entries.length);
    entries = entries.concat(maskDroppedEntries(page.entries, start + entries.length, page.dropped ?? []));
    if (start + entries.length >= page.length) return { messages: extractMessages(entries) };
    // The tool results of one model response stay on one page, so that they can be sorted in call order.
    const splitIndex = entries.findLastIndex(
      (entry) => entry.type === 'message' && entry.message.role !== 'tool',
    );
    if (splitIndex > 0)
      return { messages: extractMessages(entries.slice(0, splitIndex)), next: String(start + splitIndex) };
  }
}

export async function readApprovalRecord(reader: LogReader): Promise<ApprovalRecord[]> {
  const entries: Entry[] = [];
  for await (const page of reader.readPages(0))
    for (const entry of page) if (entry.type.startsWith('approval-')) entries.push(entry);
  return extractApprovals(entries);
}

export function extractApprovals(entries: readonly Entry[]): ApprovalRecord[] {
  const records = new Map<string, ApprovalRecord>();
  for (const entry of entries) {
    if (entry.type === 'approval-requested') records.set(entry.approval.id, entry.approval);
    if (entry.type === 'approval-decided') records.get(entry.id)!.decision = entry.decision;
  }
  return [...records.values()];
}

function extractMessages(entries: Entry[]): TranscriptMessage[] {
  return indexMessages(entries, 0).map((entry) => ({ ...entry.message, at: formatEntryTime(entry) }));
}
