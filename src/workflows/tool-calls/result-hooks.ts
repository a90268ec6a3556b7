// Passes to `afterToolCall` the results that no activity of Perdure has produced or validated.
import { isPerdureError } from '../../core/errors';
import { LATE_RESULT, type Resolution } from '../../core/outcomes';
import type { ToolOutcome } from '../../core/tasks';
import { createWithheldResult } from '../../core/tool-result';
import type { Conversation } from '../conversation';
import type { ToolCall } from '../state';
import { validateResult, type CallReference } from './validation';

/** The activity of a tool's `run` applies the hook itself. */
export function needsResultHook({ plan }: ToolCall, result: ToolOutcome): boolean {
  const isUnstarted = !result.success && result.error.error_type === 'not_started';
  if (!plan.hasResultHook || result.isHooked || isUnstarted) return false;
  return Boolean(plan.subagent ?? plan.executor);
}

export async function applyResultHook(
  conversation: Conversation,
  call: ToolCall,
  { files, deferral, ...result }: ToolOutcome,
): Promise<ToolOutcome> {
  const reference = { tool: call.tool, agent: call.agent, key: call.plan.key, arguments: call.arguments };
  const checked = await checkResult(conversation, reference, result);
  return checked.success ? { ...checked, files } : checked;
}

/**
 * Calls `apply` with `resolution`, after `afterToolCall` has got an operator's `data`. Withheld data is omitted.
 * It is synchronous if no hook can apply.
 */
export function checkResolution(
  conversation: Conversation,
  resolution: Resolution,
  apply: (resolution: Resolution) => void,
): void | Promise<void> {
  const { settings, hookOwners, unknownOutcomes, blocked } = conversation.state;
  const { id, data, by } = resolution;
  const outcome = unknownOutcomes.find((outcome) => outcome.id === id);
  // A fork has unknown outcomes before it has `settings`.
  const mayHaveHook = !settings || settings.hasAgentHooks || hookOwners;
  if (!outcome || !mayHaveHook || data === undefined || by === LATE_RESULT) return apply(resolution);
  const agent = blocked.find((block) => block.id === id)?.activeAgent;
  const reference = { tool: outcome.tool, agent, key: id, arguments: outcome.arguments };
  return checkResult(conversation, reference, { success: true, data }).then((result) =>
    apply({ ...resolution, data: result.success ? result.data : undefined }),
  );
}

async function checkResult(
  conversation: Conversation,
  reference: CallReference,
  result: ToolOutcome,
): Promise<ToolOutcome> {
  try {
    return await validateResult(conversation, reference, { result });
  } catch (error) {
    if (!isPerdureError(error)) throw error;
    return createWithheldResult(result, error.message);
  }
}
