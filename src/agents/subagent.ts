import { z } from 'zod';
import { createOptionsSchema, optionalString, type OptionsShape } from '../core/options-schema';
import { agentReference, OPTIONS_PROBLEM, TOOL_SHAPE } from './options';
import { findSettingsProblem } from './schema';
import type { Tool, ToolOptions, UntypedContext } from './tool';

const input = z.object({
  message: z
    .string()
    .trim()
    .min(1)
    .describe('The task, with everything needed to do it: the agent sees nothing else of this conversation.'),
});

export interface SubagentOptions<Context> extends Pick<
  ToolOptions<typeof input, unknown, Context>,
  'description' | 'approval' | 'maxResultChars' | 'repeatable'
> {
  /** An agent of the same worker, or its name. It gets this conversation's context. */
  agent: string | { name: string };
  /** The tool's name. Default: the agent's. */
  name?: string;
}

const OPTIONS_SCHEMA = createOptionsSchema({
  agent: agentReference,
  name: optionalString,
  description: TOOL_SHAPE.description,
  approval: TOOL_SHAPE.approval,
  maxResultChars: TOOL_SHAPE.maxResultChars,
  repeatable: TOOL_SHAPE.repeatable,
} satisfies OptionsShape<SubagentOptions<unknown>>);

/** Defines a tool that calls another agent. Each call is a child workflow with its own iteration cap. */
export function defineSubagent<Context = UntypedContext>(
  options: SubagentOptions<Context>,
): Tool<typeof input, unknown, Context> {
  const { agent, name, ...toolOptions } = options;
  const problem = findSettingsProblem("defineSubagent's options", OPTIONS_SCHEMA, options);
  const subagent = typeof agent === 'string' ? agent : agent?.name;
  const run = (): never => {
    throw new Error('A subagent runs only within a conversation. Test it as an agent of its own.');
  };
  return {
    ...toolOptions,
    ...(problem && { [OPTIONS_PROBLEM]: problem }),
    name: name ?? subagent,
    input,
    subagent,
    run,
  };
}
