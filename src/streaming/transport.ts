import type { StreamProgress, ToolProgress } from '../core/events';

/** A `StreamProgress` here holds the whole text so far. Each transport selects the part that it sends. */
export type Progress = StreamProgress | ToolProgress;

/** Carries the progress of one activity attempt to readers. Delivery is best effort: the log is the record. */
export interface ProgressTransport {
  /** Replaces any progress that has not been sent yet. Never throws and never blocks. */
  send(progress: Progress): void;
  close(): void;
}

export function isStreamProgress(progress: Progress): progress is StreamProgress {
  return 'attempt' in progress;
}

/** `progress` without its text before index `offset`. */
export function sliceProgress(progress: Progress, offset: number): Progress {
  return isStreamProgress(progress) ? { ...progress, offset, text: progress.text.slice(offset) } : progress;
}

export function getTextLength(progress: Progress): number {
  return isStreamProgress(progress) ? progress.offset + progress.text.length : 0;
}
