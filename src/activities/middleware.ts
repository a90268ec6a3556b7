import type { Context } from '@temporalio/activity';
import type { ModelHookRun } from '../agents/hooks';
import type { HookRejection, TaskKind, WindowTask } from '../core/tasks';
import type { Model, ModelCall, ModelReply, ModelRequest } from '../providers/contract';

export type Handler<Invocation, Result> = (invocation: Invocation) => Promise<Result>;

export type Middleware<Invocation, Result> = (
  invocation: Invocation,
  next: Handler<Invocation, Result>,
) => Promise<Result>;

/** One attempt of an activity, such as that of a tool call. */
export interface TaskInvocation {
  task: { kind: TaskKind };
  activity: Context;
}

/** One request to a provider. */
export interface ModelInvocation {
  model: Model;
  request: ModelRequest;
  call: ModelCall;
  purpose: ModelHookRun<unknown>['purpose'];
  task: WindowTask;
  activity: Context;
}

/** With `rejection`, `content` is empty, and `usage` is what the provider bills. */
export type CheckedReply = ModelReply & {
  rejection?: HookRejection;
  /** The output cap that a shared budget set. */
  maxOutputTokens?: number;
  /** That cap truncated the reply, and the budget has room for a higher one. */
  needsResend?: true;
};

export type ModelMiddleware = Middleware<ModelInvocation, CheckedReply>;

/** Telemetry's middleware. It passes every result and every error through unchanged. */
export interface Observer {
  observeTask: Middleware<TaskInvocation, unknown>;
  observeModelCall: ModelMiddleware;
}

/** The first of `middlewares` is the outermost. */
export function applyMiddleware<Invocation, Result>(
  middlewares: readonly (Middleware<Invocation, Result> | undefined)[],
  handler: Handler<Invocation, Result>,
): Handler<Invocation, Result> {
  return middlewares.reduceRight<Handler<Invocation, Result>>(
    (next, middleware) => (middleware ? (invocation) => middleware(invocation, next) : next),
    handler,
  );
}
