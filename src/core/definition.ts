import type { BudgetLimits } from './budget';
import type { SharedBudget } from './shared-budget';
import type { JsonObject } from './json';

/** The agent's part of every model request. Logged when it changes, and constant within a turn. */
export interface Prompt {
  instructions: string;
  tools: { name: string; description: string; inputSchema: JsonObject }[];
  toolChoice: string;
  parallelToolCalls: boolean;
  output?: JsonObject;
}

/** Temporal's retry policy, in milliseconds. */
export interface RetryPolicy {
  maximumAttempts: number;
  initialInterval?: number;
  backoffCoefficient?: number;
  maximumInterval?: number;
}

export interface AttemptPolicy {
  timeoutMs: number;
  retry: RetryPolicy;
}

/** The settings of an agent and its worker that the workflow uses. */
export interface Settings {
  hash: string;
  promptHash: string;
  maxIterations: number;
  /** The model, then its fallbacks. With `hasLimits`, a call may wait for capacity. */
  models: ({ id: string; name: string; hasLimits?: true } & AttemptPolicy)[];
  budget?: { turn?: BudgetLimits; conversation?: BudgetLimits; shared?: SharedBudget[] };
  sequentialCalls?: true;
  /** Model calls and `read` tools may run as local activities. */
  quick?: true;
  idleTimeoutMs?: number;
  rolloverEvents?: number;
  /** Each turn's end lists its effects. Absent in the settings of release 0.1.0. */
  logsEffects?: true;
  /** The agent has hooks of its own, which its subagents and the targets of its handoffs inherit. */
  hasAgentHooks?: true;
  /** The worker has a `blobUrl`, so an activity archives the log. */
  hasBlobStore?: true;
  /** The worker has a `notify` hook. */
  notifies?: true;
  /** The namespace has our search attributes. */
  searchable?: true;
}
