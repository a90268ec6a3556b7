// Applies a tool's schemas to data that does not come from the model or from `run`.
import type { Tool } from '../../agents/tool';
import { LIMITS } from '../../core/limits';
import type { PreparedToolCall, TaskInput, ValidatedResult } from '../../core/tasks';
import { bindAgent, type TaskContext } from '../context';
import { checkToolResult, getOutputOptions } from '../hooks/tool-hooks';
import { parseArguments } from './arguments';
import { toOutput } from './execute-tool';
import { createRemovedToolFailure, prepareToolCall } from './prepare-calls';
import { findTool } from './run-tool';
import { storeFullResult } from './paging/store-result';

export async function validateResult(
  task: TaskInput<'result'>,
  context: TaskContext,
): Promise<ValidatedResult> {
  const { activity } = context;
  const bound = await bindAgent(context, task);
  const deployedTool = await findTool(bound, task, context);
  // The call has run, so it must get its result even if a deploy has removed its tool.
  const tool = deployedTool ?? ({ name: task.tool } as Tool);
  const options = getOutputOptions(bound);
  const output = 'data' in task ? await toOutput(tool, task.data, options) : { result: task.result };
  // Invalid data is rejected as a completion, so it has not become the call's result.
  if ('data' in task && !(options.isWhole && output.result.success)) return storeFullResult(output, activity);
  const parsed =
    deployedTool && task.arguments !== undefined ? await parseArguments(tool, task.arguments) : undefined;
  const input = parsed && 'input' in parsed ? parsed.input : undefined;
  // A user's answer is bounded as a message.
  const boundedTool = tool.executor === 'question' ? { ...tool, maxResultChars: LIMITS.messageBytes } : tool;
  const checked = await checkToolResult({ bound, activity, tool: boundedTool, input }, output.result);
  return { ...(await storeFullResult(checked, activity)), isHooked: true };
}

export async function validateArguments(
  task: TaskInput<'arguments'>,
  context: TaskContext,
): Promise<PreparedToolCall> {
  const bound = await bindAgent(context, task);
  const tool = await findTool(bound, task, context);
  if (!tool) return { answer: createRemovedToolFailure(task.tool) };
  return prepareToolCall(
    { id: task.key, arguments: task.arguments },
    tool,
    { bound, activity: context.activity },
    '',
  );
}
