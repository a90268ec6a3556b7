import type { TurnEnded, TraceContext } from '../core/reports';
import type { TaskKind, ToolTask } from '../core/tasks';
import type { ToolResult } from '../core/tool-result';
import type { Model, ModelReply, ModelRequest } from '../providers/contract';

/** The events that logs, metrics and traces each implement. */
export interface Listener {
  onModelCallStart?(call: ModelCall): Operation<ModelCallOutcome>;
  onToolAttemptStart?(attempt: ToolAttempt): Operation<ToolAttemptOutcome>;
  /** Called when an attempt with `attempt > 1` starts. */
  onRetry?(task: TaskAttempt): void;
  onAttemptFailed?(task: TaskAttempt, errorInfo: ErrorInfo): void;
  /** Called once for each error result that the model receives, whether or not the tool ran. */
  onCallFailed?(call: FailedCall, errorInfo: ErrorInfo): void;
  onTurnEnded?(turn: EndedTurn, errorInfo?: ErrorInfo): void;
}

export interface Operation<Outcome> {
  runInContext?: <Result>(run: () => Result) => Result;
  end(outcome: Outcome & { seconds: number; errorInfo?: ErrorInfo }): void;
}

/** `message` may quote content, so it is set only if the `content` option is not `none`. */
export interface ErrorInfo {
  code: string;
  message?: string;
}

export interface TurnScope {
  conversationId: string;
  agent: string;
  turn: TraceContext;
}

export interface TaskAttempt extends Partial<TurnScope> {
  kind: TaskKind;
  /** The tool name or the model id. */
  name: string;
  callId?: string;
  attempt: number;
}

export interface ModelCall extends TurnScope {
  model: Model;
  request: ModelRequest;
  attempt: number;
  /** Whether the call summarises earlier steps. */
  compaction: boolean;
}

export interface ModelCallOutcome {
  reply?: ModelReply;
  /** US dollars, where the price is known. */
  cost?: number;
  firstTextSeconds?: number;
}

export interface ToolAttempt extends TurnScope {
  task: ToolTask;
  attempt: number;
}

export interface ToolAttemptOutcome {
  result?: ToolResult;
}

export interface FailedCall extends TurnScope {
  callId: string;
  /** `UNKNOWN_NAME` if the agent has no such tool. */
  tool: string;
}

export interface EndedTurn extends TurnScope, Omit<TurnEnded, 'error'> {
  seconds: number;
}

/** The label for an agent or a tool that is not registered on the worker. */
export const UNKNOWN_NAME = '(unknown)';
/** The code of an attempt that was cancelled by a stop, a timeout or a shutdown. */
export const INTERRUPTED_CODE = 'interrupted';
