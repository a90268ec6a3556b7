import type { TurnResult } from './turn-result';

/** Identifies the turn of a task or a report. Any worker derives the same trace and span ids from it. */
export interface TraceContext {
  /** The request id. */
  id: string;
  /** Unique among all turns. */
  key: string;
  /** For a subagent: the keys of the turns above it, topmost first. */
  above?: string[];
}

/** A telemetry event from a workflow to its own worker. Not stored in history, and not sent during replay. */
export type Report = { agent: string; turn: TraceContext } & (TurnEnded | CallFailed);

export interface TurnEnded extends Omit<TurnResult, 'text' | 'output' | 'unknownOutcomes'> {
  type: 'turn-ended';
  /** Epoch milliseconds. */
  beganAt: number;
}

export interface CallFailed {
  type: 'call-failed';
  callId: string;
  /** As the model wrote it, so possibly invented. */
  tool: string;
  errorType: string;
  message: string;
}
