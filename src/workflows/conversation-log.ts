import { proxySinks, workflowInfo, type Sinks } from '@temporalio/workflow';
import type { Prompt } from '../core/definition';
import { countJsonBytes, LIMITS } from '../core/limits';
import type { CompactionEntry, Entry, LogPage, RewindEntry } from '../core/log';
import type { FileReference } from '../core/messages';
import type { LogOffer, LogWindow, ModelResponse } from '../core/tasks';
import type { State, UserRequest } from './state';

interface LogSinks extends Sinks {
  perdure: { offer(offer: LogOffer): void; forget(): void; announceEntry(): void };
}

type LogFields = Pick<State, 'log' | 'promptAt' | 'windowFrom' | 'reasoningFrom'>;

/** The only writer of log entries, and of the state fields that hold log indices. */
export class ConversationLog {
  /** The time of each entry that this run appended, archived or not. */
  private readonly times: number[] = [];
  /** What the last local model call added to this worker's cache. */
  private localOffer?: { offer: string; to: number };

  /** `previousRunId` is the run whose log this one continues. */
  constructor(
    private readonly state: LogFields,
    private readonly previousRunId?: string,
  ) {}

  get length(): number {
    return this.archivedLength + this.tail.length;
  }

  /** The entries that have not been archived. */
  get tail(): readonly Entry[] {
    return this.state.log.tail;
  }

  private get archivedLength(): number {
    return this.state.log.segments.at(-1)?.to ?? 0;
  }

  /** For entries that move no index. */
  append(entry: Exclude<Entry, { type: 'prompt' | 'compaction' | 'rewind' }>): void {
    this.push(entry);
  }

  private push(entry: Entry): void {
    const time = Date.now();
    this.times.push(time);
    this.state.log.tail.push({ ...entry, time });
    proxySinks<LogSinks>().perdure.announceEntry();
  }

  getEntryTimes(): { from: number; times: number[] } {
    return { from: this.length - this.times.length, times: this.times };
  }

  appendUserMessage({ id, message: text, files, author, by }: Omit<UserRequest, 'seen'>): void {
    this.append({ type: 'message', message: { role: 'user', text, files, author, by }, requestId: id });
  }

  /** Appends a message that Perdure writes for the model. */
  appendNote(text: string, files?: FileReference[]): void {
    this.append({ type: 'message', message: { role: 'user', text, files, note: true } });
  }

  appendPrompt(prompt: Prompt): void {
    this.state.promptAt = this.state.reasoningFrom = this.length;
    this.push({ type: 'prompt', prompt });
  }

  appendModelResponse({
    message,
    instruction,
    attempt,
    tokens,
    droppedReasoning,
    request,
  }: ModelResponse): void {
    if (droppedReasoning) this.state.reasoningFrom = this.length;
    if (instruction) this.appendNote(instruction);
    this.append({ type: 'message', message, attempt, tokens, request });
  }

  appendCompaction(entry: CompactionEntry): void {
    this.push(entry);
    this.state.windowFrom = entry.keepFrom;
    this.state.reasoningFrom = this.length;
  }

  /** Drops the entries from `rewind.from` on. `windowFrom` is the window's start at that index, if it differs. */
  appendRewind(rewind: Omit<RewindEntry, 'type' | 'to'>, windowFrom = this.state.windowFrom): void {
    const { log } = this.state;
    const range = { from: rewind.from, to: this.length };
    log.dropped = [...(log.dropped ?? []).filter(({ from }) => from < range.from), range];
    this.state.windowFrom = windowFrom;
    this.push({ type: 'rewind', ...rewind, ...range });
  }

  readPage(from: number, to = this.length): LogPage {
    const { length, archivedLength, tail } = this;
    const segment = this.state.log.segments.find((segment) => segment.to > from);
    const entries =
      from < archivedLength ? [] : takeFirstPage(tail.slice(from - archivedLength, to - archivedLength));
    const end = segment?.to ?? from + entries.length;
    const dropped = this.state.log.dropped?.filter((range) => range.to > from && range.from < end);
    return { segment, entries, length, dropped };
  }

  /**
   * Sends the new entries to this worker's transcript cache through a sink, outside history, and
   * returns the range for a model activity's input. Any other worker reads the range by query.
   * A local activity cannot query, so with `isLocal` the entries start where the last local call's ended.
   */
  prefetchLogRange(isLocal = false): LogWindow {
    const { historyLength } = workflowInfo();
    const { log, windowFrom } = this.state;
    const { localOffer } = this;
    const from = Math.max(isLocal ? (localOffer?.to ?? windowFrom) : log.offered, this.archivedLength);
    // Each attempt of a workflow task has its own start time, so the entries that a failed attempt
    // sent do not match the activity that a later attempt schedules.
    const offer = [historyLength, Date.now(), ...(isLocal ? [this.length] : [])]
      .map((part) => part.toString(36))
      .join('.');
    proxySinks<LogSinks>().perdure.offer({
      offer,
      from,
      entries: log.tail.slice(from - this.archivedLength),
    });
    log.offered = this.length;
    if (isLocal) this.localOffer = { offer, to: this.length };
    return {
      from: windowFrom,
      to: this.length,
      offer,
      localOffer: localOffer?.offer,
      previousRun: this.previousRunId,
    };
  }

  /** Makes the next local model call's offer start at the window's first entry. */
  resetLocalOffer(): void {
    this.localOffer = undefined;
  }

  /** Removes this run's entries from this worker's transcript cache. */
  evictFromCache(): void {
    proxySinks<LogSinks>().perdure.forget();
  }

  /** Moves the oldest page of the tail into the segment whose id `storePage` returns. */
  async archiveOldestPage(storePage: (entries: Entry[]) => Promise<string>): Promise<void> {
    const { segments, tail } = this.state.log;
    const entries = takeFirstPage(tail);
    const id = await storePage(entries);
    segments.push({ id, from: this.archivedLength, to: this.archivedLength + entries.length });
    tail.splice(0, entries.length);
  }
}

/** The JSON bytes of the entries' times. Size thresholds omit them, since replay adds them to release 0.1.0's entries. */
export function countTimeBytes(entries: readonly Entry[]): number {
  return entries.reduce((sum, { time }) => sum + (time === undefined ? 0 : `,"time":${time}`.length), 0);
}

function takeFirstPage(entries: Entry[]): Entry[] {
  let bytes = 0;
  const end = entries.findIndex(
    (entry, index) =>
      (bytes += countJsonBytes(entry) - countTimeBytes([entry])) > LIMITS.pageBytes && index > 0,
  );
  return entries.slice(0, end < 0 ? undefined : end);
}
