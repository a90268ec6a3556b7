// Tools that run existing Temporal code, in any language and on any task queue.
import { z } from 'zod';
import { parseDuration, toMilliseconds, type Duration } from '../core/duration';
import { createOptionsSchema } from '../core/options-schema';
import { createExecutorTool } from './executor-tool';
import { TOOL_SHAPE } from './options';
import { findSettingsProblem } from './schema';
import type { InferOutput, Schema } from './standard-schema';
import type { Tool, ToolOptions, UntypedContext } from './tool';

interface ExternalToolOptions<Input extends Schema, Output extends Schema, Context> extends Omit<
  ToolOptions<Input, unknown, Context>,
  'run' | 'quick' | 'concurrency' | 'retry'
> {
  /** Checks the result, and drops the fields that it does not name. */
  output?: Output;
  /** The agent's context schema, or a part of it. Only its type is used. */
  context?: Schema<Context>;
  taskQueue: string;
  /** Failure types that mean that the call had no effect, as a `ToolError` does. `ToolError` is always one. */
  errorTypes?: string[];
}

export interface ActivityToolOptions<Input extends Schema, Output extends Schema, Context>
  extends ExternalToolOptions<Input, Output, Context>, Pick<ToolOptions<Input, unknown, Context>, 'retry'> {
  activityType: string;
}

export interface WorkflowToolOptions<
  Input extends Schema,
  Output extends Schema,
  Context,
> extends ExternalToolOptions<Input, Output, Context> {
  workflowType: string;
  /** The child workflow's execution timeout. Default: none. */
  timeout?: Duration;
}

const { run, quick, concurrency, retry, executor, ...COMMON_SHAPE } = TOOL_SHAPE;
const temporalName = z.string().min(1).max(255);
const EXTERNAL_SHAPE = {
  ...COMMON_SHAPE,
  taskQueue: temporalName,
  errorTypes: z.array(z.string().min(1).max(64)).optional(),
};
const ACTIVITY_OPTIONS = createOptionsSchema({ ...EXTERNAL_SHAPE, retry, activityType: temporalName });
const WORKFLOW_OPTIONS = createOptionsSchema({
  ...EXTERNAL_SHAPE,
  workflowType: temporalName,
  timeout: z
    .custom((value) => toMilliseconds(value as Duration) >= 1, "Expected a duration such as '2 days'")
    .optional(),
});

/** A tool whose call is an activity, with the parsed input as its only argument. */
export function defineActivityTool<
  Input extends Schema,
  Output extends Schema = Schema,
  Context = UntypedContext,
>(options: ActivityToolOptions<Input, Output, Context>): Tool<Input, InferOutput<Output>, Context> {
  const { activityType: name, taskQueue, errorTypes = [], ...toolOptions } = options;
  return createExecutorTool<Input, InferOutput<Output>, Context>(
    toolOptions,
    () => ({ type: 'activity', name, taskQueue, errorTypes: ['ToolError', ...errorTypes] }),
    findSettingsProblem("defineActivityTool's options", ACTIVITY_OPTIONS, options),
  );
}

/** A tool whose call is a child workflow, with the parsed input as its only argument. It is never retried. */
export function defineWorkflowTool<
  Input extends Schema,
  Output extends Schema = Schema,
  Context = UntypedContext,
>(options: WorkflowToolOptions<Input, Output, Context>): Tool<Input, InferOutput<Output>, Context> {
  const { workflowType: name, taskQueue, errorTypes = [], timeout, ...toolOptions } = options;
  return createExecutorTool<Input, InferOutput<Output>, Context>(
    toolOptions,
    () => ({
      type: 'workflow',
      name,
      taskQueue,
      errorTypes: ['ToolError', ...errorTypes],
      timeoutMs: timeout === undefined ? undefined : parseDuration('timeout', timeout),
    }),
    findSettingsProblem("defineWorkflowTool's options", WORKFLOW_OPTIONS, options),
  );
}
