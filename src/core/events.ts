import type { Decision, PendingApproval } from './approvals';
import { PerdureError } from './errors';
import type { Json } from './json';
import { formatEntryTime, type ControlEntry, type Entry } from './log';
import { getToolCalls, getText, type FileReference } from './messages';
import type { Resolution } from './outcomes';
import { truncateText } from './text';
import type { ToolResult } from './tool-result';
import type { ModelRetry, TurnResult } from './turn-result';

export type EventBody =
  /** `retryOf` is the id of the failed turn that this one continues. */
  | { type: 'turn-start'; turnId: string; retryOf?: string }
  | {
      type: 'user-message';
      text: string;
      requestId?: string;
      files?: FileReference[];
      author?: 'staff' | 'system';
      by?: string;
    }
  | { type: 'text-delta'; text: string }
  /** The last `discard` UTF-16 units of text came from a failed attempt. */
  | { type: 'step-reset'; discard: number }
  | { type: 'tool-call'; callId: string; name: string; arguments: string }
  /** The reply is committed: no `step-reset` can discard its text. */
  | { type: 'step-end'; model?: string }
  | { type: 'tool-result'; callId: string; name: string; result: ToolResult; durationMs?: number }
  | { type: 'approval-requested'; approval: PendingApproval }
  | { type: 'approval-decided'; id: string; decision: Decision }
  | { type: 'outcome-resolved'; callId: string; tool: string; resolution: Resolution }
  | ({ type: 'model-retry' } & ModelRetry)
  /** Live only: it is not stored, and a slow reader sees only the latest. */
  | { type: 'tool-progress'; callId: string; progress: Json }
  | ControlEntry
  /** Turn `beforeTurn` and all later ones have left the transcript. */
  | { type: 'rewind'; beforeTurn: string; by?: string }
  | { type: 'compaction' }
  | { type: 'turn-end'; turnId: string; requestIds: string[]; result: TurnResult };

/** Pass `cursor` as `from` to continue after this event. */
export type ConversationEvent = EventBody & {
  cursor: string;
  /** ISO 8601: when it was logged or, for a live event, read. Absent if release 0.1.0 stored it. */
  at?: string;
};

/** Turns log entries and live progress into events, from a cursor on. */
export class EventCursor {
  index: number;
  /** How many events of the entry at `index` have been delivered. */
  private delivered: number;
  private streamed?: { attempt: string; length: number };
  /** Progress of a step that began before this log index is stale. */
  private committedIndex = 0;

  /** By call id: the id of the last progress delivered, or null once the call has a result. */
  private readonly toolProgressIds = new Map<string, string | null>();

  constructor(cursor = '0', parameterName = 'from') {
    const match = /^(\d{1,12})(?:\.(\d{1,6}))?(?:\.(\w{1,32})\.(\d{1,9}))?$/.exec(cursor);
    if (!match)
      throw new PerdureError(
        'invalid_input',
        `Invalid "${parameterName}" value "${truncateText(String(cursor), 40)}": expected the "cursor" field of an event.`,
      );
    this.index = Number(match[1]);
    this.delivered = Number(match[2] ?? 0);
    this.streamed = match[3] ? { attempt: match[3], length: Number(match[4]) } : undefined;
  }

  /** Whether an event of the entry at `index`, or of a later one, has been delivered. */
  hasReached(index: number): boolean {
    return index < this.index || (index === this.index && this.delivered > 0);
  }

  /** `entry` must be the one at `index`. */
  *readEntry(entry: Entry): Generator<ConversationEvent> {
    const reply =
      entry.type === 'message' && entry.message.role === 'assistant'
        ? { attempt: entry.attempt, message: entry.message }
        : undefined;
    const bodies = toEventBodies(entry);
    if (entry.type === 'turn-start') this.toolProgressIds.clear();
    if (entry.type === 'message' && entry.message.role === 'tool')
      this.toolProgressIds.set(entry.message.callId, null);
    if (reply || entry.type === 'turn-end') {
      this.committedIndex = this.index + 1;
      yield* this.resetUnlessAttempt(reply?.attempt);
      if (reply)
        bodies.unshift({
          type: 'text-delta',
          text: getText(reply.message).slice(this.streamed?.length ?? 0),
        });
      this.streamed = undefined;
    }
    for (const body of bodies.slice(this.delivered)) {
      this.delivered++;
      if (body.type !== 'text-delta' || body.text) yield this.addCursor(body, entry);
    }
    this.index++;
    this.delivered = 0;
  }

  /** Call it only after reading the log to its end. */
  *readProgress(progress: StreamProgress): Generator<ConversationEvent> {
    if (progress.step < this.committedIndex) return;
    // The entries before a local activity may be uncommitted, and any later entry may be its reply.
    if (progress.isLocal && progress.step !== this.index) return;
    yield* this.resetUnlessAttempt(progress.attempt);
    const length = this.streamed?.length ?? 0;
    // A reader that has fallen behind the window waits for the committed text.
    if (progress.offset > length) return;
    const text = progress.text
      .slice(length - progress.offset)
      .replace(/[\uD800-\uDBFF]$/, '')
      .toWellFormed();
    if (!text) return;
    this.streamed = { attempt: progress.attempt, length: length + text.length };
    yield this.addCursor({ type: 'text-delta', text });
  }

  /** Call it only after reading the log to its end. */
  *readToolProgress({ callId, id, progress }: ToolProgress): Generator<ConversationEvent> {
    const seen = this.toolProgressIds.get(callId);
    if (seen === id || seen === null) return;
    this.toolProgressIds.set(callId, id);
    yield this.addCursor({ type: 'tool-progress', callId, progress });
  }

  private *resetUnlessAttempt(attempt: string | undefined): Generator<ConversationEvent> {
    const { streamed } = this;
    if (!streamed || streamed.attempt === attempt) return;
    this.streamed = undefined;
    yield this.addCursor({ type: 'step-reset', discard: streamed.length });
  }

  private addCursor(body: EventBody, entry: Pick<Entry, 'time'> = { time: Date.now() }): ConversationEvent {
    const streamed = this.streamed ? `.${this.streamed.attempt}.${this.streamed.length}` : '';
    return { at: formatEntryTime(entry), ...body, cursor: `${this.index}.${this.delivered}${streamed}` };
  }
}

function toEventBodies({ time, ...entry }: Entry): EventBody[] {
  switch (entry.type) {
    case 'prompt':
      return [];
    case 'compaction':
      return [{ type: 'compaction' }];
    case 'rewind':
      return [{ type: 'rewind', beforeTurn: entry.beforeTurn, by: entry.by }];
    case 'turn-end':
      return [
        {
          type: 'turn-end',
          turnId: entry.requestIds[0]!,
          requestIds: entry.requestIds,
          result: entry.result,
        },
      ];
    case 'message':
      break;
    default:
      return [entry];
  }
  const { message, requestId, durationMs } = entry;
  if (message.role === 'user')
    return message.note
      ? []
      : [
          {
            type: 'user-message',
            text: message.text,
            requestId,
            files: message.files,
            author: message.author,
            by: message.by,
          },
        ];
  if (message.role === 'tool') {
    return [
      { type: 'tool-result', callId: message.callId, name: message.name, result: message.result, durationMs },
    ];
  }
  const calls = getToolCalls(message).map(({ id, name, arguments: text }): EventBody => ({
    type: 'tool-call',
    callId: id,
    name,
    arguments: text,
  }));
  return [...calls, { type: 'step-end', model: message.model }];
}

/** What a model activity sends while it streams: the text so far, from index `offset`. */
export interface StreamProgress {
  /** The log's length when the step began. */
  step: number;
  attempt: string;
  /** When the stream began. It orders the streams of one step. Release 0.1.0 omits it. */
  time?: number;
  /** Set by a local activity, whose end readers cannot observe. */
  isLocal?: true;
  offset: number;
  text: string;
}

/** What a tool activity sends after `reportProgress`. `id` differs for each report. */
export interface ToolProgress {
  callId: string;
  id: string;
  /** Orders the reports of one call. */
  time?: number;
  progress: Json;
}
