import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { HookedToolCall } from '../../agents/hooks';
import type { BoundAgent } from '../../agents/resolve';
import { isToolError, type Tool } from '../../agents/tool';
import { getSafeMessage } from '../../core/redaction';
import type { HookedFailure, HookRejection } from '../../core/tasks';
import {
  createNotStarted,
  createToolFailure,
  createWithheldResult,
  type ToolFailure,
  type ToolResult,
} from '../../core/tool-result';
import { toJson } from '../to-json';
import {
  boundOutput,
  toToolFailure,
  type Execution,
  type OutputOptions,
  type ToolOutput,
} from '../tool/execute-tool';
import {
  checkHookValue,
  copyJson,
  HookContractError,
  runAgentHooks,
  toHookRejection,
  type HookScope,
} from './run-hooks';

export const RESULT_SCHEMA = z.discriminatedUnion('success', [
  z.object({ success: z.literal(true) }),
  z.object({ success: z.literal(false), error: z.object({ error_type: z.string(), message: z.string() }) }),
]);

export interface ToolHookScope extends HookScope {
  tool: Tool;
  input: unknown;
}

/** A result with `isWhole` must pass `checkToolResult`, which bounds it. */
export function getOutputOptions(bound: BoundAgent): OutputOptions {
  return { resultPaging: bound.agent.resultPaging, isWhole: bound.hasHook('afterToolCall') };
}

/** Runs `beforeToolCall`. Returns the call's result if it must not run. Never rejects. */
export async function checkToolCall(scope: ToolHookScope): Promise<HookedFailure | undefined> {
  if (!scope.bound.hasHook('beforeToolCall')) return undefined;
  try {
    // Each hook gets its own copy of the input, which is the input that runs.
    await runAgentHooks('beforeToolCall', scope, describeCall(scope), () => describeCall(scope));
    return undefined;
  } catch (error) {
    if (isToolError(error)) return toToolFailure(error);
    const rejection = toHookRejection('beforeToolCall', error, scope.activity);
    return addRefusal(createNotStarted(rejection.error.message), rejection);
  }
}

/**
 * Runs `afterToolCall` on the untruncated `result`, and bounds what it returns. The outcome of the call
 * stays the same for the duplicate guard. Never rejects.
 */
export async function checkToolResult(scope: ToolHookScope, result: ToolResult): Promise<ToolOutput> {
  const { tool, bound, activity } = scope;
  try {
    const { result: checked } = await runAgentHooks(
      'afterToolCall',
      scope,
      { ...describeCall(scope), result: copyJson(result) },
      (returned, call) => ({
        ...call,
        result: checkHookValue<ToolResult>(
          RESULT_SCHEMA,
          returned ?? call.result,
          '{ success: true, data } or { success: false, error }',
        ),
      }),
    );
    if (checked.success) {
      if (!result.success) throw new HookContractError('It must not turn a failure into a success.');
      const output = boundOutput(tool, checked.data, { resultPaging: bound.agent.resultPaging });
      return tool.plan?.role === 'make' ? addOriginalPlan(tool, output, result.data) : output;
    }
    const message = getSafeMessage(checked.error.message);
    if (result.success) return { result: createWithheldResult(result, message) };
    return { result: createToolFailure(result.error.error_type, message, result.error.retry_suggested) };
  } catch (error) {
    if (isToolError(error)) return { result: createWithheldResult(result, getSafeMessage(error)) };
    const rejection = toHookRejection('afterToolCall', error, activity);
    return { result: addRefusal(createWithheldResult(result, rejection.error.message), rejection) };
  }
}

/** Applies `checkToolResult` to an attempt of `run`, and to its late result. */
export async function checkExecution(scope: ToolHookScope, execution: Execution): Promise<Execution> {
  if (execution.ended === 'deferred') return execution;
  const output = await checkToolResult(scope, execution.result);
  if (execution.ended === 'answered') return { ...execution, ...output };
  const result = output.result as HookedFailure;
  // A refusal ends the retries, unless the attempt may have had an effect.
  if (result.refusal && (execution.ended === 'retry' || scope.tool.effect === 'read'))
    return { ended: 'answered', result };
  if (execution.ended === 'retry') return { ended: 'retry', result };
  const lateExecution = execution.lateExecution?.then((late) => checkExecution(scope, late));
  return { ended: 'crashed', result, lateExecution };
}

/** A hook changes only the preview: `commit` must not send a redacted value. */
function addOriginalPlan(tool: Tool, preview: ToolOutput, data: unknown): ToolOutput {
  if (!preview.result.success) return preview;
  const { result } = boundOutput(tool, data, {});
  if (!result.success) return { result };
  if (isDeepStrictEqual(result.data, preview.result.data)) return preview;
  return { result: { ...preview.result, originalPlan: result.data } };
}

function describeCall({ tool, input }: ToolHookScope): HookedToolCall {
  return { tool: tool.name, input: input === undefined ? undefined : toJson(input) };
}

function addRefusal(result: ToolFailure, { status, error }: HookRejection): HookedFailure {
  return status === 'refused' ? { ...result, refusal: error } : result;
}
