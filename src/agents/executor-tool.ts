import type { ToolCallExecutor } from '../core/tasks';
import { OPTIONS_PROBLEM } from './options';
import type { InferOutput, Schema } from './standard-schema';
import type { Tool } from './tool';

/** A tool that the workflow executes in place of `run`. `problem` is reported when its agent is checked. */
export function createExecutorTool<Input extends Schema, Data, Context>(
  options: Omit<Tool<Input, Data, Context>, 'run' | 'executor'>,
  executor: 'question' | ((input: InferOutput<Input>) => ToolCallExecutor),
  problem?: string,
): Tool<Input, Data, Context> {
  return { ...options, ...(problem && { [OPTIONS_PROBLEM]: problem }), executor } as Tool<
    Input,
    Data,
    Context
  >;
}
