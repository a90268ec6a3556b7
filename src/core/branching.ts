// The data of `rewind` and `fork`. Both split the log before a turn, and drop or omit the rest.
import type { UnknownOutcome } from './approvals';
import type { Settings } from './definition';
import type { JsonObject } from './json';
import type { Effect, Entry, LogRange, Segment } from './log';
import type { Usage } from './usage';

export interface RewindInput {
  beforeTurn: string;
  by?: string;
}

export interface ForkSource {
  conversationId: string;
  /** Default: after the last turn that has ended. */
  beforeTurn?: string;
}

/** The extent of a log when it is split. */
export interface LogExtent {
  length: number;
  dropped?: LogRange[];
}

/** The state of a conversation at `index`, and what happened from there on. */
export interface LogSplit {
  index: number;
  /** Absent if no summary from `index` on has moved the window. */
  windowFrom?: number;
  /** The agent that was active at `index`, if a later handoff has replaced it. */
  activeAgent?: string;
  /** How many turns have ended from `index` on. */
  turnCount: number;
  effects: Effect[];
  /** The ids of the background approvals that were requested from `index` on. */
  approvalIds: string[];
}

/** The result of the `forkSnapshot` query. */
export interface ForkSnapshot extends LogExtent {
  agent: string;
  context: JsonObject;
  activeAgent?: string;
  inheritedBudget?: Settings['budget'];
  /** What has been counted against the conversation's budget. */
  inheritedUsage: { usage: Usage; toolCalls: number; timeMs: number };
  hookOwners?: string[];
  windowFrom: number;
  /** Request ids with the log index of their turn's start. */
  recent: [string, number][];
  runningTurn?: { id: string; index: number };
  /** The effects that no turn's end lists yet, and the calls that may still have one. */
  effects: Effect[];
  unknownOutcomes: { action?: string; outcome: UnknownOutcome }[];
  /** The blocked actions of the outcomes without an `action`. */
  unmatchedActions: string[];
}

/** What a fork starts from. */
export interface ForkResult extends Omit<ForkSnapshot, 'agent' | 'context' | 'length' | 'runningTurn'> {
  segments: Segment[];
  tail: Entry[];
}
