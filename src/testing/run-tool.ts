import { randomUUID } from 'node:crypto';
import { parseArguments } from '../activities/tool/arguments';
import { executeTool } from '../activities/tool/execute-tool';
import { getToolAttemptPolicy } from '../agents/policy';
import { checkTool } from '../agents/problems';
import { checkSettings } from '../agents/schema';
import type { InferInput, Schema } from '../agents/standard-schema';
import type { Tool } from '../agents/tool';
import { checkStableDefaults } from '../agents/values/defaults';
import type { AsJson, Json } from '../core/json';
import { anyValue, createOptionsSchema, optionalString, type OptionsShape } from '../core/options-schema';
import { PerdureError } from '../core/errors';
import { createToolFailure, isOutcomeUnknown, type ToolResult } from '../core/tool-result';
import { executeReconcile } from '../activities/tool/reconcile';
import { getCallResult, type Attempt } from '../workflows/tool-calls/outcome';

export interface RunToolOptions<Context> {
  context?: Context;
  idempotencyKey?: string;
  /** For the second tool of a planned pair: what the first returned. */
  plan?: Json;
}

const OPTIONS_SCHEMA = createOptionsSchema({
  context: anyValue,
  idempotencyKey: optionalString,
  plan: anyValue,
} satisfies OptionsShape<RunToolOptions<unknown>>);

/**
 * Validates `input` and runs one attempt of `tool`, with no server or approval. Returns the result that the
 * model would receive.
 */
export async function runTool<Input extends Schema, Data, Context>(
  tool: Tool<Input, Data, Context>,
  input: InferInput<Input>,
  options: RunToolOptions<NoInfer<Context>> = {},
): Promise<ToolResult<AsJson<Data>>> {
  checkSettings("runTool's options", OPTIONS_SCHEMA, options);
  const { context = {} as Context, idempotencyKey = randomUUID(), plan } = options;
  const untyped = tool as unknown as Tool;
  checkTool(untyped, new Set());
  if (tool.executor)
    throw new PerdureError('invalid_input', `${tool.name} has no run function. Test it in a conversation.`);
  checkStableDefaults(untyped.input);
  const parsed = await parseArguments(untyped, JSON.stringify(input));
  if ('error' in parsed) return parsed;
  const run = { context, idempotencyKey, conversationId: 'test', attempt: 1, plan };
  const { timeoutMs } = getToolAttemptPolicy(tool);
  const services = {
    getCallbackToken: () => `test-token-${idempotencyKey}`,
    reportProgress: () => undefined,
  };
  const execution = await executeTool(
    untyped,
    parsed.input,
    { ...run, ...services },
    new AbortController(),
    timeoutMs,
  );
  if (execution.ended === 'deferred')
    return createToolFailure('awaiting_callback', 'The call waits for its callback.');
  const attempts: Attempt[] = [
    execution.ended === 'crashed'
      ? { type: 'crashed', result: execution.result }
      : { type: 'returned', result: execution.result },
  ];
  const { effect = 'write' } = tool;
  if (isOutcomeUnknown(getCallResult(effect, attempts))) {
    const outcome = await executeReconcile(
      untyped,
      parsed.input,
      { ...run, signal: new AbortController().signal },
      timeoutMs,
    );
    if (outcome.status !== 'unknown') attempts.push({ type: 'resolved', outcome });
  }
  return getCallResult(effect, attempts) as ToolResult<AsJson<Data>>;
}
