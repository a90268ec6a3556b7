import type { UnknownOutcome } from './approvals';
import type { Json } from './json';
import { createEmptyUsage, type Usage } from './usage';

export const TURN_STATUSES = [
  'completed',
  'max_iterations',
  'stopped',
  'paused',
  'refused',
  'budget_exceeded',
  'failed',
] as const;
export type TurnStatus = (typeof TURN_STATUSES)[number];

export interface TurnError {
  code: string;
  message: string;
}

/** A step that waits for its next attempt, after a transient provider error. */
export interface ModelRetry extends TurnError {
  /** The number of the attempt that failed, from 1. With fallbacks, one attempt tries each model. */
  attempt: number;
  /** ISO 8601. */
  nextAttemptAt: string;
}

export interface Fallback extends TurnError {
  model: string;
}

export interface TurnResult<Output = Json> {
  status: TurnStatus;
  /** The answer, or the model's last words if the turn did not complete. */
  text: string;
  /** The validated answer of an agent with an `output` schema. */
  output?: Output;
  /** Model replies in this turn. */
  iterations: number;
  /** With those of subagents, like `usage`. */
  toolCalls: number;
  usage: Usage;
  /** `provider/id` of the model that replied last. */
  model?: string;
  /** The models that failed before a fallback was used, each with its error. */
  fallbacks?: Fallback[];
  /** The turn's calls, and those of its subagents, whose outcome was still unknown at its end. Absent if none. */
  unknownOutcomes?: UnknownOutcome[];
  /** Why the turn did not complete. */
  error?: TurnError;
}

/** How a turn ends. The turn's own counters complete it to a `TurnResult`. */
export type TurnOutcome = Pick<TurnResult, 'status' | 'output' | 'error'> & {
  text?: string;
  /** If the turn failed on an unusable reply: the note with which a retry asks the model for another. */
  repairNote?: string;
  /** A model hook ended the turn, and might do so again for the same input. */
  withdrawsInput?: true;
};

/** For a turn whose counters are unknown. */
export function createEmptyResult(status: TurnStatus, error: TurnError): TurnResult {
  return { status, text: '', iterations: 0, toolCalls: 0, usage: createEmptyUsage(), error };
}

/** For a conversation that was ended from outside. */
export function createTerminatedResult(message: string, cancelled = false): TurnResult {
  const error = { code: cancelled ? 'stopped' : 'terminated', message };
  return createEmptyResult(cancelled ? 'stopped' : 'failed', error);
}
