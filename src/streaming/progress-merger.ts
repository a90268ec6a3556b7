import type { StreamProgress, ToolProgress } from '../core/events';
import type { ActivityAttempt } from './redis-messages';
import { getTextLength, isStreamProgress, type Progress } from './transport';

interface Received {
  source: ActivityAttempt;
  progress: Progress;
  /** A poll has seen the activity running. Readers have then read the log entries that precede it. */
  isConfirmed: boolean;
}

export interface CurrentProgress {
  progress?: StreamProgress;
  toolProgress: ToolProgress[];
}

/** Merges one conversation's progress from Redis with that of its polled heartbeats. */
export class ProgressMerger {
  /** By activity attempt. */
  private readonly received = new Map<string, Received>();
  private polled: Progress[] = [];

  /** `unconfirmed`: a poll must precede its delivery. `gap`: earlier text is missing. */
  addMessage(source: ActivityAttempt, progress: Progress): 'merged' | 'unconfirmed' | 'gap' {
    const key = `${source.runId}/${source.activityId}/${source.attempt}`;
    const known = this.received.get(key);
    const merged = mergeProgress(known?.progress, progress);
    if (!merged) return 'gap';
    if (known) known.progress = merged;
    else this.received.set(key, { source, progress: merged, isConfirmed: false });
    return known ? 'merged' : 'unconfirmed';
  }

  /**
   * Call it before a poll's request, and its result with the response: an activity that reported later may
   * be absent from that response. The result returns whether a heartbeat was ahead of Redis.
   */
  beginPoll(): (heartbeats: Progress[], isRunning: (source: ActivityAttempt) => boolean) => boolean {
    const earlier = [...this.received];
    return (heartbeats, isRunning) => {
      for (const [key, entry] of earlier) {
        entry.isConfirmed = true;
        if (!isRunning(entry.source)) this.received.delete(key);
      }
      this.polled = heartbeats;
      return heartbeats.filter((heartbeat) => this.mergeHeartbeat(heartbeat)).length > 0;
    };
  }

  getCurrent(): CurrentProgress {
    const confirmed = this.received.values().filter(({ isConfirmed }) => isConfirmed);
    const candidates = [...this.polled, ...confirmed.map(({ progress }) => progress)];
    const newest = new Map<string | undefined, Progress>();
    for (const progress of candidates) {
      if (!isNewer(newest.get(getCallId(progress)), progress)) newest.set(getCallId(progress), progress);
    }
    const all = [...newest.values()];
    return {
      progress: all.find(isStreamProgress),
      toolProgress: all.flatMap((progress) => (isStreamProgress(progress) ? [] : progress)),
    };
  }

  /** Whether `heartbeat` holds anything that has not come by Redis. */
  private mergeHeartbeat(heartbeat: Progress): boolean {
    const entry = [...this.received.values()].findLast(
      ({ progress }) => getCallId(progress) === getCallId(heartbeat),
    );
    if (!entry || isNewer(heartbeat, entry.progress)) return true;
    if (isNewer(entry.progress, heartbeat) || getTextLength(heartbeat) <= getTextLength(entry.progress))
      return false;
    entry.progress = mergeProgress(entry.progress, heartbeat) ?? entry.progress;
    return true;
  }
}

function getCallId(progress: Progress): string | undefined {
  return isStreamProgress(progress) ? undefined : progress.callId;
}

function isNewer(progress: Progress | undefined, other: Progress): boolean {
  return progress !== undefined && (progress.time ?? 0) > (other.time ?? 0);
}

/** `known` holds its text from index 0, and so does the result. Returns `undefined` if text is missing between them. */
function mergeProgress(known: Progress | undefined, next: Progress): Progress | undefined {
  if (!isStreamProgress(next)) return next;
  const text = known && isStreamProgress(known) && known.attempt === next.attempt ? known.text : '';
  if (next.offset > text.length) return undefined;
  return { ...next, offset: 0, text: text + next.text.slice(text.length - next.offset) };
}
