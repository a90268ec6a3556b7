import type { ToolCallExecutor } from '../core/tasks';
import type { DeferOptions, Deferred } from './defer';
import type { KnownOutcome } from '../core/outcomes';
import type { Duration, RetryOptions } from '../core/duration';
import type { Json, JsonObject } from '../core/json';
import type { WithFiles } from './files';
import type { InferInput, InferOutput, Schema } from './standard-schema';

/** `read` and `idempotent` tools are retried. A `write` tool runs at most once. */
export type Effect = 'read' | 'idempotent' | 'write';

/** The second argument of `reconcile`. */
export interface CallContext<Context> {
  /** Supplied by the caller that started the conversation. The model can never set it. */
  context: Context;
  /** Aborts at the timeout and on cancellation. Pass it to whatever you await. */
  signal: AbortSignal;
  /** The same on every attempt of one call, and different for every other call. */
  idempotencyKey: string;
  conversationId: string;
  /** Starts at 1. */
  attempt: number;
}

/** The second argument of `run`. */
export interface ToolRun<Context> extends CallContext<Context> {
  /** The credential for `completeCallback`. It is good for this call only, and the same on every attempt. */
  callbackToken: string;
  /** Return its value from `run` to suspend the call until its callback arrives. */
  defer: (options?: DeferOptions) => Deferred;
  /** Sends a small JSON value to readers, as the event `tool-progress`. It is not stored. */
  reportProgress: (progress: Json) => void;
}

export interface ApprovalOptions<Input, Context> {
  /** `user`: the conversation's own user may decide, also through the gateway. */
  approver?: 'user';
  /** Default: every call. If this throws, the call does not run. */
  when?(input: Input, run: { context: Context }): boolean | Promise<boolean>;
  /** Text shown to the approver with the arguments. */
  preview?(input: Input, run: { context: Context }): string | Promise<string>;
  /** An approver needs one of these roles, and cannot be the conversation's own user. */
  roles?: string[];
  /** If there is no decision within this time, the call does not run. Default 7 days. */
  timeout?: Duration;
  /** The conversation continues while the approval is pending, and the outcome starts a separate turn. */
  background?: boolean;
}

/** What `reconcile` found. `data` is what `run` would have returned. */
export type Reconciliation<Data = unknown> = KnownOutcome<Data> | { status: 'unknown' };

export interface ToolOptions<Input extends Schema, Result, Context> {
  /** 1 to 64 letters, digits, `_` or `-`. */
  name: string;
  /** Tells the model when to use the tool. */
  description: string;
  input: Input;
  /** Default `write`, which is safe for any tool. */
  effect?: Effect;
  /** For one attempt. Default 30 s. */
  timeout?: Duration;
  /** Default: 3 attempts. A `write` tool is retried only after `ToolError` with `retry`. */
  retry?: RetryOptions;
  /** Longer results are truncated. Default 8,000. */
  maxResultChars?: number;
  /** Runs a `read` tool as a local activity: faster, for work that takes milliseconds. */
  quick?: boolean;
  /** How many calls one worker runs at a time. Waiting for a slot does not count against `timeout`. */
  concurrency?: number;
  approval?: boolean | ApprovalOptions<InferOutput<Input>, Context>;
  /** The deduplication key: calls of a `write` tool with equal keys are one action. Default: all arguments. */
  key?(input: InferOutput<Input>, run: { context: Context }): string;
  /** Lets the same action succeed more than once in a turn. Default: a repeat is answered `duplicate_call`. */
  repeatable?: boolean;
  /** A read that runs in place of reporting an unknown outcome, and finds out whether the call had its effect. */
  reconcile?(
    input: InferOutput<Input>,
    run: CallContext<Context>,
  ): Reconciliation<NoInfer<Result>> | Promise<Reconciliation<NoInfer<Result>>>;
  run(
    input: InferOutput<Input>,
    run: ToolRun<Context>,
  ): Result | WithFiles<Result> | Deferred | Promise<Result | WithFiles<Result> | Deferred>;
}

export interface Tool<Input extends Schema = Schema, Data = unknown, Context = unknown> extends ToolOptions<
  Input,
  unknown,
  Context
> {
  output?: Schema<Data>;
  /** Set by `definePlannedTool`, on both tools of the pair. */
  plan?: { role: 'make'; carriedOutBy: string; expiresIn?: Duration } | { role: 'carry-out' };
  /** With this, the tool has no `run`. A function is set by `defineQuestionTool`, `defineActivityTool` and the like. */
  executor?: 'client' | 'question' | ((input: never) => ToolCallExecutor);
  /** Set by `defineSubagent`. */
  subagent?: string;
  /** Never set. Makes it a type error to give an agent a tool that needs more context than the agent has. */
  readonly needsContext?: (context: Context) => void;
}

export interface DefineTool<DefaultContext> {
  <Input extends Schema, Output extends Schema, Context = DefaultContext>(
    options: ToolOptions<Input, InferInput<Output>, Context> & {
      /** Checks the result, and drops the fields that it does not name. */
      output: Output;
      /** The agent's context schema, or a part of it. Only its type is used. */
      context?: Schema<Context>;
    },
  ): Tool<Input, InferOutput<Output>, Context>;
  <Input extends Schema, Result, Context = DefaultContext>(
    options: ToolOptions<Input, Result, Context> & { output?: undefined; context?: Schema<Context> },
  ): Tool<Input, Result, Context>;
  <Input extends Schema, Output extends Schema = Schema, Context = DefaultContext>(
    options: Omit<ToolOptions<Input, unknown, Context>, 'run' | 'retry' | 'quick' | 'concurrency'> & {
      /** The caller runs the tool, and sends its result with `completeCall`. `timeout` then defaults to 7 days. */
      executor: 'client';
      output?: Output;
      context?: Schema<Context>;
    },
  ): Tool<Input, InferOutput<Output>, Context>;
}

/** The context of an agent without a `context` schema. */
export interface UntypedContext extends JsonObject {
  tenant?: string;
  user?: string;
}

export const defineTool = ((options: Tool): Tool => options) as DefineTool<UntypedContext>;

/** An expected failure that is returned to the model. From a `write` tool it asserts that there was no effect. */
export class ToolError extends Error {
  override readonly name = 'ToolError';
  readonly type: string;
  readonly retry: boolean;

  constructor(type: string, message: string, options: { retry?: boolean } = {}) {
    super(message);
    this.type = type;
    this.retry = options.retry ?? false;
  }
}

export function isToolError(error: unknown): error is ToolError {
  const candidate = error as Partial<ToolError> | undefined;
  return candidate?.name === 'ToolError' && typeof candidate.type === 'string';
}
