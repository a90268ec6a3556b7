import { EMPTY_ENTRY, type Entry, type Segment } from '../../core/log';
import { getToolCalls } from '../../core/messages';
import { MissingSegmentError, type LogReader } from '../../storage/log-reader';

const GAP_NOTE: Entry = {
  type: 'message',
  message: {
    role: 'user',
    note: true,
    text: 'A part of this conversation is no longer stored. Actions may have been taken in it, so check before you take one that was requested earlier.',
  },
};

/**
 * Appends the entries from `from` to `to` to `prefix`. A missing segment fails one turn, so that the caller
 * learns of the loss. Later turns get a note in place of the segment's entries.
 */
export async function readWindow(
  reader: LogReader,
  prefix: Entry[],
  from: number,
  to: number,
): Promise<Entry[]> {
  let entries = prefix;
  let missing: MissingSegmentError | undefined;
  const getPosition = (): number => from + entries.length - prefix.length;
  while (getPosition() < to) {
    try {
      for await (const page of reader.readPages(getPosition(), to)) entries = entries.concat(page);
    } catch (error) {
      if (!(error instanceof MissingSegmentError)) throw error;
      missing = error;
      entries = entries.concat(createGap(error.segment, getPosition(), to));
    }
  }
  if (!missing) return entries;
  const isReported = entries.some(
    (entry) => entry.type === 'turn-end' && entry.result.error?.code === missing.code,
  );
  if (!isReported) throw missing;
  return removeUnpairedMessages(entries);
}

function createGap(segment: Segment, from: number, to: number): Entry[] {
  return Array.from({ length: Math.min(segment.to, to) - from }, (_, index) =>
    index === 0 ? GAP_NOTE : EMPTY_ENTRY,
  );
}

/** A request must start with a user message, and hold a result for each call and a call for each result. */
function removeUnpairedMessages(entries: Entry[]): Entry[] {
  const messages = entries.map((entry) => (entry.type === 'message' ? entry.message : undefined));
  const resultIds = new Set(messages.flatMap((message) => (message?.role === 'tool' ? message.callId : [])));
  const firstUserIndex = messages.findIndex((message) => message?.role === 'user');
  let callIds: string[] = [];
  return entries.map((entry, index) => {
    const message = messages[index];
    if (message?.role === 'tool') return callIds.includes(message.callId) ? entry : EMPTY_ENTRY;
    if (message?.role !== 'assistant') return entry;
    callIds = getToolCalls(message).map(({ id }) => id);
    if (index > firstUserIndex && callIds.every((id) => resultIds.has(id))) return entry;
    callIds = [];
    return EMPTY_ENTRY;
  });
}
