import type { Context } from '@temporalio/activity';
import { z } from 'zod';
import { isGuardrailError, type HookName } from '../../agents/hooks';
import type { BoundAgent } from '../../agents/resolve';
import { getSafeMessage, redactScopedSecrets } from '../../core/redaction';
import type { HookRejection } from '../../core/tasks';
import { truncateText } from '../../core/text';
import { HOOK_TIMEOUT_MS, raceTimeout } from '../timeout';
import { getWorkflowExecution } from '../workflow-execution';

export interface HookScope {
  bound: BoundAgent;
  activity: Context;
}

/** Its message quotes no content. */
export class HookContractError extends Error {}

/**
 * Passes `value` through each hook called `name`, within one timeout. `applyResult` computes the next value
 * from a hook's result. The activity's cancellation does not abort a hook, since that would discard a paid reply.
 */
export function runAgentHooks<Value>(
  name: HookName,
  { bound, activity }: HookScope,
  value: Value,
  applyResult: (result: unknown, value: Value) => Value,
  runFields?: object,
): Promise<Value> {
  const controller = new AbortController();
  const { signal } = controller;
  const conversationId = getWorkflowExecution(activity).workflowId;
  const runInOrder = async (): Promise<Value> => {
    for (const { hook, context } of bound.getHooks(name)) {
      signal.throwIfAborted();
      const run = { context, conversationId, agent: bound.agent.name, signal, ...runFields };
      value = applyResult(await hook(value as never, run as never), value);
    }
    return value;
  };
  return raceTimeout(runInOrder(), HOOK_TIMEOUT_MS, () => {
    const error = new HookContractError(`It did not finish within ${HOOK_TIMEOUT_MS} ms.`);
    // After the rejection, so that a hook that returns on abort cannot win the race.
    setImmediate(() => controller.abort(new DOMException(error.message, 'TimeoutError')));
    throw error;
  });
}

/** Throws if a hook's `value` does not match `schema`. `description` names the expected type. */
export function checkHookValue<Value>(schema: z.ZodType, value: unknown, description: string): Value {
  const { error } = schema.safeParse(value);
  if (!error) return value as Value;
  const path = z.core.toDotPath(error.issues[0]!.path);
  throw new HookContractError(
    `It must return ${description}, or nothing.${path && ` "${path}" is missing or invalid.`}`,
  );
}

export function toHookRejection(name: HookName, error: unknown, activity: Context): HookRejection {
  const message = getSafeMessage(error);
  if (isGuardrailError(error))
    return { status: 'refused', error: { code: truncateText(redactScopedSecrets(error.code), 64), message } };
  activity.log.error(`The ${name} hook failed`, { error: message });
  // The error of a hook that checks output may quote that output.
  const mayQuoteOutput = name.startsWith('after') && !(error instanceof HookContractError);
  const cause = mayQuoteOutput ? "Its error is in the worker's log." : message;
  return { status: 'failed', error: { code: 'hook_failed', message: `The ${name} hook failed. ${cause}` } };
}

/** Also drops undefined fields, and the prototypes of the workflow sandbox. */
export function copyJson<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value)) as Value;
}
