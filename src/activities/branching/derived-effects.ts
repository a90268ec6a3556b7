import type { BoundAgent } from '../../agents/resolve';
import { summarizeEffect } from '../../core/effects';
import type { Effect, Entry } from '../../core/log';
import { getToolCalls, type ToolCallPart } from '../../core/messages';
import { hadEffect } from '../../core/tool-result';
import type { TaskContext } from '../context';
import { parseArguments } from '../tool/arguments';
import { computeAction } from '../tool/prepare-calls';
import { findTool } from '../tool/run-tool';

/** For a turn of release 0.1.0, which lists no effects: derives them from its calls and today's tools. */
export async function deriveEffects(
  entries: Entry[],
  bound: BoundAgent,
  context: TaskContext,
): Promise<Effect[]> {
  const calls = new Map<string, ToolCallPart>();
  const effects: Effect[] = [];
  for (const entry of entries) {
    const message = entry.type === 'message' ? entry.message : undefined;
    if (message?.role === 'assistant') for (const call of getToolCalls(message)) calls.set(call.id, call);
    if (message?.role !== 'tool') continue;
    const { name, callId, result } = message;
    // A background call may have been approved since.
    if (!hadEffect(result) && (result.success || result.error.error_type !== 'awaiting_approval')) continue;
    const tool = await findTool(bound, { tool: name }, context);
    if (tool?.effect === 'read') continue;
    const argumentsText = calls.get(callId)?.arguments ?? '';
    const parsed = tool && (await parseArguments(tool, argumentsText));
    effects.push({
      action: parsed && !('error' in parsed) ? computeAction(tool, parsed.input, bound.context) : callId,
      summary: summarizeEffect({ tool: name, arguments: argumentsText }, JSON.stringify(result)),
    });
  }
  return effects;
}
