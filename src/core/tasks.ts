import type { ForkResult, ForkSource, LogExtent, LogSplit } from './branching';
import type { InboxItem } from './approvals';
import type { BudgetLimits, BudgetDimension } from './budget';
import type { AttemptPolicy, Prompt, Settings } from './definition';
import type { Json, JsonObject } from './json';
import type { HookCall, HookData, HookDataSource, HookSettings } from './lifecycle-hooks';
import type { CompactionEntry, Entry, Segment } from './log';
import type { AssistantMessage, FileReference, Message } from './messages';
import type { KnownOutcome, Resolution } from './outcomes';
import type { TraceContext } from './reports';
import type { RequestRecord } from './request/types';
import type { SharedBudget } from './shared-budget';
import type { Deferral, ToolFailure, ToolResult } from './tool-result';
import type { TurnError } from './turn-result';
import type { Usage } from './usage';
import type { Owner } from './owner';

/**
 * The inputs and outputs of activities. An activity's type is the name of its tool or model, which the
 * UI shows, so the worker dispatches on `kind`. Stored in history: add only optional fields.
 */
export interface Tasks {
  prepare(task: PrepareTask): PrepareResult;
  model(task: ModelTask): StepOutcome;
  compact(task: CompactTask): CompactResult;
  tool(task: ToolTask): ToolOutcome;
  reconcile(task: ToolTask): ReconciledOutcome | { status: 'unknown' };
  /** Validates and bounds a result that did not come from the tool's `run`. */
  result(task: ValidationTask & ExternalResult & { arguments?: string }): ValidatedResult;
  /** Prepares a call again, with amended arguments. */
  arguments(task: ValidationTask & { arguments: string }): PreparedToolCall;
  restore(task: { runId: string }): RestoreResult;
  /** Returns null if a rewind has dropped the turn already. */
  rewind(task: RewindTask): LogSplit | null;
  fork(task: AgentTask & ForkSource): ForkResult;
  notify(task: NotifyTask): void;
  hook(task: HookCall & HookData): void;
  hookData(task: Pick<HookCall, 'conversationId' | 'agent'> & HookDataSource): HookData;
  exists(task: ConversationIdentity): boolean;
  /** Returns the content of the segment workflow that runs the task. */
  segment(task: object): unknown;
  /** Stores a range of the running conversation's log as the blob `id`. */
  archive(task: Segment): void;
  /** `content` leaves the marker object, and `generation` deletes it. */
  sweep(task: { conversationId: string; scope: 'content' | 'generation' }): void;
}

export type TaskKind = keyof Tasks;
export type TaskInput<Kind extends TaskKind> = Parameters<Tasks[Kind]>[0];
export type TaskOutput<Kind extends TaskKind> = ReturnType<Tasks[Kind]>;

/** A lost worker's tasks are retried after this. */
export const HEARTBEAT_TIMEOUT_MS = 10_000;
/** A write cannot be retried, so it must outlast a network partition or a blocked event loop. */
export const WRITE_HEARTBEAT_TIMEOUT_MS = 33_000;

/** Failure type: the worker is shutting down. The workflow schedules the task again, and counts no attempt. */
export const WORKER_SHUTDOWN = 'worker_shutdown';
/** Failure type: the worker cannot run this local activity. Its details hold the number of earlier attempts. */
export const LOCAL_DECLINED = 'local_declined';
/** Failure type: the tool reported that it had no effect, and requested a retry. Its details hold the result. */
export const TOOL_RETRY = 'tool_retry';
/** Failure type: an attempt threw or timed out. Its details hold the result. */
export const TOOL_CRASH = 'tool_crash';

/** Failure types that move a call to the next model, and whether waiting could end them. */
export const FALLBACK_ERROR_KINDS: Readonly<Record<string, 'transient' | 'permanent' | undefined>> = {
  provider_unavailable: 'transient',
  rate_limited: 'transient',
  timeout: 'transient',
  quota_exhausted: 'permanent',
  authentication: 'permanent',
  model_not_found: 'permanent',
};

/** The details of a model failure that the workflow waits out: it is transient, and the vendor does not bill it. */
export interface OutageDetails {
  /** How many of the activity's attempts count toward the model's `maximumAttempts`. */
  countedAttempts: number;
  /** The duration of the last attempt. */
  elapsedMs: number;
  retryAfterMs?: number;
  /** Absent if only `maximumAttempts` limits the retries. */
  maximumDurationMs?: number;
}

export type ToolOutcome = ValidatedResult & { files?: FileReference[]; deferral?: Deferral };

/** What tool hooks add to a result. The workflow removes it before it logs the result. */
export interface HookFields {
  /** From a `GuardrailError`, with which the turn ends. */
  refusal?: TurnError;
  /** A result from outside was valid, and has passed through `afterToolCall`. */
  isHooked?: true;
  /** The plan that `commit` runs, if `afterToolCall` has changed `data`, which is then only its preview. */
  originalPlan?: Json;
}

export type ValidatedResult = ToolResult & HookFields;

export type HookedFailure = ToolFailure & HookFields;

/** `data` has to pass the tool's `output` schema. A `result` only passes `afterToolCall`. */
export type ExternalResult = { data: Json } | { result: ToolResult };

export type ReconciledOutcome = KnownOutcome & HookFields;

/** How the turn ends after a model hook threw or timed out, or a shared budget denied a request. */
export interface HookRejection {
  status: 'refused' | 'failed' | 'budget_exceeded';
  error: TurnError;
}

export interface AgentTask {
  agent: string;
  /** Left out when large: the worker then queries for it. */
  context?: JsonObject;
  /** The agents whose hooks apply too, nearest first: those that handed off, and those above a subagent. */
  hookOwners?: string[];
}

export interface PrepareTask extends AgentTask {
  context: JsonObject;
  known?: Pick<Settings, 'hash' | 'promptHash'>;
  history?: unknown[];
  extract?: boolean;
}

/** Holds only what the workflow does not have yet. */
export interface PrepareResult {
  error?: TurnError;
  /** Present with an `error` too, so that the failed turn is reported. */
  hooks?: HookSettings;
  settings?: Settings;
  prompt?: Prompt;
  history?: Message[];
}

/** The part of the log that a model sees, by reference. */
export interface LogWindow {
  from: number;
  to: number;
  /** Identifies the entries that the workflow sent to its own worker's cache for this task. */
  offer: string;
  /** The `offer` of the run's previous local model call, whose entries this window continues. */
  localOffer?: string;
  previousRun?: string;
}

export interface LogOffer {
  offer: string;
  from: number;
  entries: Entry[];
}

export interface WindowTask extends AgentTask {
  turn: TraceContext;
  /** An index into the agent's models. */
  model: number;
  /** A fallback model follows, so an unavailable model is not retried by its full policy. */
  hasFallback?: true;
  /** How often this step has waited out an outage. Absent if Temporal retries outages, as in release 0.1.0. */
  outageCount?: number;
  window: LogWindow;
  prompt: { hash: string; at: number };
  /** Reasoning before this log index was bound to another prompt or summary. */
  reasoningFrom: number;
  sharedBudgets?: SharedBudget[];
}

export interface ModelTask extends WindowTask {
  firstRunId: string;
  firstStep?: true;
  extract?: true;
  stream?: true;
  /** Call the model even if the request looks too large. */
  compacted?: true;
  allowance?: Pick<BudgetLimits, 'tokens' | 'cost'>;
}

export type StepOutcome =
  | ModelResponse
  | { kind: 'refusal'; text: string; usage: Usage }
  | { kind: 'rejected'; rejection: HookRejection; usage: Usage }
  | { kind: 'over-budget'; measure: BudgetDimension; usage: Usage }
  /** `confirmed`: the vendor said so, and not just our estimate. */
  | { kind: 'overflow'; confirmed: boolean };

export interface ModelResponse {
  kind: 'reply';
  /** Was sent after the transcript, and so has to stay in it. */
  instruction?: string;
  message: AssistantMessage;
  /** One for each call, in order. */
  plans?: PreparedToolCall[];
  /** Summed over every request of the step. */
  usage: Usage;
  tokens: number;
  attempt?: string;
  droppedReasoning?: true;
  request?: RequestRecord;
  /** For a reply without calls: why it is not the answer yet. */
  unfinished?: 'pause' | 'length';
  output?: Json;
  /** The validation errors of the structured answer. */
  repair?: string;
}

export type PreparedToolCall = { answer: HookedFailure } | ToolCallPolicy;

export interface ToolCallPolicy extends AttemptPolicy {
  effect: 'read' | 'idempotent' | 'write';
  /** The idempotency key, and the id of the call's approval. */
  key: string;
  fingerprint: string;
  /** Equal for calls that would repeat each other's effect. */
  action?: string;
  /** The tool's option. If absent, the agent's applies. */
  quick?: boolean;
  maxResultChars?: number;
  gate?: ApprovalPolicy;
  /** `action` identifies the `commit` of any plan with the same input. */
  makesPlan?: { tool: string; lifetimeMs: number; action?: string };
  usesPlan?: string;
  /** The agent that answers the call. */
  subagent?: string;
  /** The subagent's answer gets a `result_id` if it is truncated. */
  resultPaging?: true;
  /** The call may have to wait for a slot. */
  concurrency?: number;
  /** The action may succeed more than once in a turn. */
  repeatable?: true;
  /** The tool has a `reconcile` function. */
  reconcile?: true;
  /** `afterToolCall` applies to the call. */
  hasResultHook?: true;
  /** Random. The call's callback token derives from it. */
  nonce?: string;
  /** Absent if the tool's `run`, or a subagent, answers the call. */
  executor?: ToolCallExecutor;
  /** For an executor that needs it: the JSON text of the parsed input. */
  input?: string;
}

export type ToolCallExecutor =
  | { type: 'client' }
  | { type: 'question' }
  | { type: 'reminder'; text: string; delayMs: number }
  | { type: 'handoff'; agent: string }
  | ExternalExecutor;

export interface ExternalExecutor {
  type: 'activity' | 'workflow';
  /** The activity type or the workflow type. */
  name: string;
  taskQueue: string;
  /** The failure types that mean that the call had no effect. */
  errorTypes: string[];
  /** For a workflow: its execution timeout. */
  timeoutMs?: number;
}

export interface ValidationTask extends AgentTask {
  tool: string;
  key: string;
}

export interface ApprovalPolicy {
  approver?: 'user';
  preview?: string;
  roles?: string[];
  timeoutMs: number;
  background?: true;
}

export const DEFAULT_RESULT_CHARS = 8_000;

export interface ToolTask extends AgentTask {
  turn: TraceContext;
  tool: string;
  arguments: string;
  callId: string;
  key: string;
  fingerprint: string;
  timeoutMs: number;
  /** Absent in the tasks of release 0.1.0. */
  effect?: ToolCallPolicy['effect'];
  nonce?: string;
  approved?: true;
  /** The recorded plan that the `commit` tool of a planned pair runs. */
  plan?: Json;
  /** A worker's shutdown interrupts this local activity, and an ordinary one replaces it. */
  isReplaceable?: true;
  /** Attempts made in earlier activities. */
  earlierAttempts?: number;
  /** Set by release 0.1.0 if a worker's shutdown interrupted an earlier activity. */
  interrupted?: true;
}

export interface CompactTask extends WindowTask {
  confirmed: boolean;
  /** A money limit applies. */
  priced?: true;
}

export interface CompactResult {
  /** Absent when nothing can be summarised. */
  entry?: CompactionEntry;
  rejection?: HookRejection;
  usage: Usage;
}

export interface NotifyTask extends Owner {
  /** Default: the id of the workflow that scheduled the task. */
  conversationId?: string;
  agent: string;
  attention: InboxItem;
}

/** The state of a failed run, without the entries of its log. */
export interface RetrySnapshot {
  /** Only the workflow reads it. */
  state: unknown;
  stateBytes: number;
  segments: Segment[];
  logLength: number;
  outcomeIds: string[];
}

export interface RestoreResult extends Pick<RetrySnapshot, 'state' | 'segments'> {
  /** The entries after the last segment. */
  tail: Entry[];
  /** Of the unknown outcomes that were resolved after the run had closed. */
  resolutions: Resolution[];
}

export interface RewindTask extends AgentTask, LogExtent {
  beforeTurn: string;
  /** A log index at or before the turn's start. */
  searchFrom: number;
}

export interface ConversationIdentity {
  conversationId: string;
  /** Unknown to a file, which may be stored before its conversation starts. */
  firstRunId?: string;
}
