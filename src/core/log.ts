import type { Decision, PendingApproval } from './approvals';
import type { Prompt } from './definition';
import type { AssistantMessage, Message } from './messages';
import type { Resolution } from './outcomes';
import type { CallEnding, PendingCall, Reminder } from './pending-calls';
import type { RequestRecord } from './request/types';
import type { ModelRetry, TurnResult } from './turn-result';

/**
 * A conversation is one append-only log. The transcript, model requests, events, past results and
 * the approval record are all read from it. Stored in history: add only optional fields.
 */
export type Entry = EntryBody & {
  /** Epoch milliseconds. Absent if release 0.1.0 stored the entry. */
  time?: number;
};

type EntryBody =
  | { type: 'prompt'; prompt: Prompt }
  /** `retryOf` is the id of the failed turn that this one continues. */
  | { type: 'turn-start'; turnId: string; retryOf?: string }
  | MessageEntry
  | { type: 'approval-requested'; approval: PendingApproval }
  | { type: 'approval-decided'; id: string; decision: Decision }
  | { type: 'outcome-resolved'; callId: string; tool: string; resolution: Resolution }
  | ({ type: 'model-retry' } & ModelRetry)
  | ControlEntry
  | RewindEntry
  | CompactionEntry
  | TurnEndEntry;

/** Entries that readers get as events, unchanged. */
export type ControlEntry =
  | { type: 'call-suspended'; call: PendingCall }
  /** `requestId` is that of the message that answered a question. */
  | { type: 'call-resumed'; id: string; callId: string; outcome: CallEnding; by?: string; requestId?: string }
  | { type: 'reminder-set'; reminder: Reminder }
  | { type: 'reminder-cancelled'; id: string }
  | { type: 'paused' | 'resumed'; by: string; at: string }
  | { type: 'handoff'; from: string; to: string };

/** Log indices `from` (inclusive) to `to` (exclusive). */
export interface LogRange {
  from: number;
  to: number;
}

/** Drops the entries in its range, which starts with turn `beforeTurn`, from the transcript and from requests. */
export interface RewindEntry extends LogRange {
  type: 'rewind';
  beforeTurn: string;
  by?: string;
}

/** An action that has had its effect, in this conversation or in a subagent. */
export interface Effect {
  action: string;
  /** The tool's name, with excerpts of the arguments and the result. Absent for the oldest of very many. */
  summary?: string;
}

export interface MessageEntry {
  type: 'message';
  time?: number;
  message: Message;
  /** A user's message: the request that brought it. */
  requestId?: string;
  /** A reply: the attempt that streamed it. */
  attempt?: string;
  /** A reply: the size of the context after it, as the vendor counted. */
  tokens?: number;
  /** A reply: what the log cannot tell about its request. */
  request?: RequestRecord;
  /** A result: its call's index in the reply. Results are logged as they arrive. */
  order?: number;
  durationMs?: number;
}

export interface CompactionEntry {
  type: 'compaction';
  /** Replaces every message before `keepFrom`. */
  summary: string;
  /** The user's latest message, if the summary covers it. */
  request?: string;
  /** With `resultPaging`: a line for each stored result that the summary covers, with its id and its call. */
  resultIndex?: string[];
  keepFrom: number;
}

export interface TurnEndEntry {
  type: 'turn-end';
  /** The turn's id, then those of the messages that steered it. */
  requestIds: string[];
  result: TurnResult;
  /** The provider or a hook rejected the input after the last reply, so later requests omit its user messages, files and tool results. */
  withdrawn?: true;
  /** Absent if release 0.1.0 started the turn. */
  effects?: Effect[];
}

/** The entries that the segment workflow `id` holds. */
export interface Segment extends LogRange {
  id: string;
}

/** The result of a read at a log index: the segment that holds that index, or else entries. */
export interface LogPage {
  segment?: Segment;
  entries: Entry[];
  length: number;
  /** The ranges that rewinds have dropped, as far as they overlap the page. */
  dropped?: LogRange[];
}

/** Whether a model wrote it in this conversation. A reply of an imported `history` has no `tokens`. */
export function isModelReply(entry: Entry): entry is MessageEntry & { message: AssistantMessage } {
  return entry.type === 'message' && entry.message.role === 'assistant' && entry.tokens !== undefined;
}

export interface IndexedMessage extends MessageEntry {
  index: number;
}

/** The messages among `entries`, which start at `start`, with each reply's results in call order. */
export function indexMessages(entries: readonly Entry[], start: number): IndexedMessage[] {
  const messages: IndexedMessage[] = [];
  let results: IndexedMessage[] = [];
  const flushResults = (): void => {
    for (const result of results.sort((a, b) => (a.order ?? 0) - (b.order ?? 0))) messages.push(result);
    results = [];
  };
  entries.forEach((entry, index) => {
    if (entry.type !== 'message') return;
    if (entry.message.role !== 'tool') flushResults();
    (entry.message.role === 'tool' ? results : messages).push({ ...entry, index: start + index });
  });
  flushResults();
  return messages;
}

/** Keeps an index, and adds nothing to a request or a transcript. */
export const EMPTY_ENTRY: Entry = { type: 'turn-start', turnId: '' };

/**
 * Replaces the dropped ones among `entries`, which start at log index `start`. A prompt stays in force.
 * `dropped` is needed if `entries` may end before a rewind that drops some of them.
 */
export function maskDroppedEntries(
  entries: readonly Entry[],
  start: number,
  dropped: readonly LogRange[] = entries.filter((entry) => entry.type === 'rewind'),
): Entry[] {
  const masked = entries.slice();
  for (const { from, to } of dropped) {
    for (let index = Math.max(0, from - start); index < Math.min(to - start, entries.length); index++)
      if (entries[index]!.type !== 'prompt') masked[index] = EMPTY_ENTRY;
  }
  return masked;
}

/** The entry's time as ISO 8601. */
export function formatEntryTime({ time }: Pick<Entry, 'time'>): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString();
}
