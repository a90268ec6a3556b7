import type { Decision, PendingApproval, UnknownOutcome } from '../core/approvals';
import type { BudgetDimension } from '../core/budget';
import type { Settings } from '../core/definition';
import type { Json, JsonObject } from '../core/json';
import type { HookSettings } from '../core/lifecycle-hooks';
import type { Effect, Entry, LogRange, Segment } from '../core/log';
import type { FileReference, UserMessage } from '../core/messages';
import type { CallEnding, PendingCall } from '../core/pending-calls';
import type { OutageDetails, ToolCallPolicy } from '../core/tasks';
import type { Fallback, ModelRetry, TurnError, TurnStatus } from '../core/turn-result';
import { createEmptyUsage, type Usage } from '../core/usage';
import type { ParentConversation, StartInput } from '../core/wire';
import type { Attempt } from './tool-calls/outcome';

/** The input of the next run after continue-as-new. Stored in history: add only optional fields. */
export interface State extends BudgetUsage {
  agent: string;
  context: JsonObject;
  keepOpen: boolean;
  extract?: true;
  parent?: ParentConversation;
  settings?: Settings;
  /** Absent in a subagent, and if the worker has no `onTurnEnd` or `onClose`. */
  hooks?: HookSettings;
  log: LogState;
  /** Log index of the current prompt. */
  promptAt: number;
  /** Log index of the first entry that no summary covers. */
  windowFrom: number;
  /** Log index from which stored reasoning is still valid. */
  reasoningFrom: number;
  /** The message queue. Empty unless a turn is running. */
  inbox: QueuedRequest[];
  turn?: Turn;
  turnsEnded: number;
  /** Request ids with the log index of their turn's start, oldest first. */
  recent: [string, number][];
  /** Suspended calls that the model was answered `awaiting_approval` or `awaiting_callback` for. */
  background: ToolCall[];
  plans: RecordedPlan[];
  unknownOutcomes: UnknownOutcome[];
  /** Actions with an unknown outcome, each with its turn's number and, except from release 0.1.0, the outcome's id. */
  blocked: { action: string; turn: number; id?: string; activeAgent?: string }[];
  /** Recent calls that were dismissed or found not applied. A late result can still arrive for them. */
  unblocked?: { action: string; outcome: UnknownOutcome }[];
  /** Notes on resolved outcomes, which are logged before the next model step. */
  notes?: string[];
  /** Ids of the approvals whose `notify` call had not finished when the previous run ended. */
  unnotified?: string[];
  /** The id of the conversation's first run, if a retry has started a new chain of runs. */
  originRunId?: string;
  ledger?: Ledger;
  /** Reminders, by due time. */
  delayed?: DelayedRequest[];
  /** How many reminders the model has set since the last `send`. Their turns could otherwise repeat forever. */
  consecutiveReminders?: number;
  /** Messages that were appended during a turn. They are logged between its steps. */
  appended?: Pick<UserRequest, 'id' | 'message' | 'author' | 'by'>[];
  /** The ids of recent pending calls, with how each ended, oldest first. */
  endedCalls?: (readonly [string, CallEnding])[];
  paused?: { by: string; at: string };
  /** After a handoff: the agent that answers. */
  activeAgent?: string;
  /** After a handoff: the limits of the earlier agents, which still apply. */
  inheritedBudget?: Settings['budget'];
  /** In a fork: what its source had used, which counts against the conversation's budget. */
  inheritedUsage?: BudgetUsage;
  /** The agents above this subagent, and those that handed off, if they have hooks. Nearest first. */
  hookOwners?: string[];
  /** The value of `turnsEnded` when the latest logged user message was sent. */
  seenByUser: number;
  /** Epoch milliseconds. */
  idleSince: number;
  closing?: true;
  /** The start input or the agent was invalid. */
  rejected?: true;
  refusedSignal?: string;
}

/** What is also recorded while a history of release 0.1.0 replays. Size thresholds measure it separately. */
export interface Ledger {
  /** For pending and recent messages: hashes of the request id and of the content, oldest first. */
  requestHashes: [string, string][];
  /** The actions that have had their effect in the current turn, with an excerpt of the result. */
  successes: (Effect & { result?: string; isUnreported?: true })[];
  lastTurn?: EndedTurn;
}

export interface EndedTurn {
  id: string;
  status: TurnStatus;
  /** For a failed turn: what its retry starts from. */
  progress?: TurnCounters;
  /** For a turn that failed on an unusable reply: the note that asks the model for another. */
  repairNote?: string;
}

export type TurnCounters = BudgetUsage & Pick<Turn, 'iterations' | 'text' | 'model' | 'outcomeIds'>;

/** The failure of one model in one pass through the fallback chain. */
export interface ModelFailure extends TurnError {
  /** Index into `settings.models`. */
  modelIndex: number;
  /** Present if the error is transient, and the vendor does not bill the attempt. */
  outage?: OutageDetails;
}

export interface ModelRetryState extends ModelRetry {
  /** The time of all attempts and waits, including the next wait. */
  failingMs: number;
  /** By index into `settings.models`. `notBefore` is the end of a `Retry-After`, in epoch milliseconds. */
  models: { remainingAttempts: number; notBefore: number; failure?: ModelFailure }[];
}

/** A subagent's request to run an action. */
export interface Claim extends Pick<ToolCallPolicy, 'action' | 'repeatable' | 'effect'> {
  /** What the root records if the subagent is terminated during the call. */
  call: UnknownOutcome;
}

export interface BudgetUsage {
  usage: Usage;
  toolCalls: number;
  /** Time in model and tool calls. Suspended calls do not count. */
  timeMs: number;
}

export interface LogState {
  segments: Segment[];
  /** The entries after the last segment. */
  tail: Entry[];
  /** Entries before this index have been sent to a worker's transcript cache. */
  offered: number;
  /** The ranges that rewinds have dropped, in order and without overlap. */
  dropped?: LogRange[];
}

export type QueuedRequest = UserRequest | ResumedCallRequest | RetryRequest;

export interface UserRequest extends Pick<UserMessage, 'author' | 'by'> {
  id: string;
  message: string;
  files?: FileReference[];
  /** The value of `turnsEnded` when the message was accepted. */
  seen: number;
  steer?: true;
  stream?: boolean;
}

export interface DelayedRequest extends UserRequest {
  /** Epoch milliseconds. */
  dueAt: number;
  /** The log index of its `reminder-set` entry. */
  logIndex: number;
}

/** A background call that has been resumed. It gets a turn of its own. */
export interface ResumedCallRequest {
  id: string;
  call: ToolCall;
  stream?: boolean;
}

export interface RetryRequest {
  id: string;
  retryOf: EndedTurn;
  stream?: boolean;
}

export interface Turn extends BudgetUsage {
  id: string;
  /** Ids of the requests that steered the turn. */
  joined: string[];
  /** The request that started the turn, until it is logged. */
  opening?: QueuedRequest;
  /** The log's length when the turn started. */
  startedAt: number;
  /** Epoch milliseconds. */
  beganAt: number;
  stream?: boolean;
  iterations: number;
  repairs: number;
  /** The model's latest text, truncated. */
  text: string;
  model?: string;
  /** Index into `settings.models`. A turn that has moved to a fallback stays on it. */
  modelIndex?: number;
  fallbacks?: Fallback[];
  /** The exhausted budget dimension that caused a tool call to be rejected. */
  overBudget?: BudgetDimension;
  /** The calls of the last reply that have no result yet. */
  calls: ToolCall[];
  stopping?: true;
  /** The ids of the turn's unknown outcomes, resolved or not. */
  outcomeIds?: string[];
  /** Present while the current step waits out a provider outage. */
  retry?: ModelRetryState;
  /** The agent that takes over once the calls of the last reply have completed. */
  handoff?: string;
  /** A tool hook's `GuardrailError`. The turn ends once the calls that have started have completed. */
  refusal?: TurnError;
}

/** The fields of a call that its suspension uses. A parent holds only these for a subagent's call. */
export interface SuspendableCall {
  arguments: string;
  approval?: Omit<PendingApproval, 'arguments'>;
  decision?: Decision;
  /** Present once the call has run, and waits for its result. */
  pending?: Omit<PendingCall, 'arguments'>;
  completion?: Attempt;
  /** The agent whose tool it is, if that is not the active agent. */
  agent?: string;
  /** For a subagent's call: that subagent's `hookOwners`. */
  hookOwners?: string[];
  /** For a subagent's pending call: that field of its policy. */
  hasResultHook?: true;
  /** The workflow id of the subagent that owns the call. */
  child?: string;
}

export interface ToolCall extends SuspendableCall {
  id: string;
  tool: string;
  /** The call's index in its reply. */
  order: number;
  plan: ToolCallPolicy;
  /** For the `commit` tool of a planned pair: the data of its recorded plan. */
  planned?: Json;
  /** For a pending call: an earlier attempt that may have had an effect. */
  crash?: Attempt;
}

/** The result of the `plan` tool of a planned pair. */
export interface RecordedPlan {
  id: string;
  /** The name of the `commit` tool. */
  tool: string;
  data: Json;
  /** What `afterToolCall` returned in place of `data`, if it differs. */
  preview?: Json;
  turn: number;
  expiresAt: number;
  /** A `commit` call that uses the plan has no result yet. */
  taken?: true;
  /** The action of its `commit` call. */
  action?: string;
}

export function createInitialState(start: StartInput): State {
  return {
    agent: start.agent,
    context: start.context ?? {},
    keepOpen: start.fork ? true : (start.keepOpen ?? false),
    extract: start.extract || undefined,
    parent: start.parent,
    hookOwners: start.parent?.hookOwners,
    log: { segments: [], tail: [], offered: 0 },
    promptAt: 0,
    windowFrom: 0,
    reasoningFrom: 0,
    inbox: [],
    turnsEnded: 0,
    recent: [],
    background: [],
    plans: [],
    unknownOutcomes: [],
    blocked: (start.parent?.blocked ?? []).map((action) => ({ action, turn: 1 })),
    seenByUser: 0,
    ...createEmptyBudgetUsage(),
    idleSince: Date.now(),
  };
}

export function createEmptyBudgetUsage(): BudgetUsage {
  return { usage: createEmptyUsage(), toolCalls: 0, timeMs: 0 };
}

export function getLedger(state: State): Ledger {
  return (state.ledger ??= { requestHashes: [], successes: [] });
}

export function getActiveAgent(state: State): string {
  return state.activeAgent ?? state.agent;
}

/** The `hookOwners` of an agent to which the active agent delegates or hands off. */
export function getInheritedHookOwners(state: State): string[] | undefined {
  if (!state.settings?.hasAgentHooks) return state.hookOwners;
  return [...new Set([getActiveAgent(state), ...(state.hookOwners ?? [])])];
}

export function isOwnCall(call: SuspendableCall): call is ToolCall {
  return call.child === undefined;
}

/** Turns count from 1. */
export function getTurnNumber(state: State): number {
  return state.turnsEnded + 1;
}

/** Every call of this conversation that has not completed, wherever the stored state keeps it. */
export function listOpenCalls(state: State): ToolCall[] {
  const resumedCalls = [state.turn?.opening, ...state.inbox].flatMap((request) =>
    request && 'call' in request ? request.call : [],
  );
  return [...(state.turn?.calls ?? []), ...state.background, ...resumedCalls];
}
