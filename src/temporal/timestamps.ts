import type { google } from '@temporalio/proto';

type Timestamp = google.protobuf.ITimestamp | null | undefined;

/** A missing `timestamp` counts as the epoch. */
export function toEpochMs(timestamp: Timestamp): number {
  return 1_000 * Number(timestamp?.seconds ?? 0) + (timestamp?.nanos ?? 0) / 1e6;
}

export function getElapsedMs(timestamp: Timestamp): number {
  return Date.now() - toEpochMs(timestamp);
}
