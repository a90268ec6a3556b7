// The input, options and failures that the activity and local activity executors share.
import { isCancellation, TemporalFailure, type LocalActivityOptions } from '@temporalio/workflow';
import { TOOL_RETRY, type ToolTask } from '../../../core/tasks';
import { truncateText } from '../../../core/text';
import { createToolFailure, type ToolFailure } from '../../../core/tool-result';
import type { Conversation } from '../../conversation';
import { toCodeSpan } from '../../markdown';
import { getTraceContext } from '../../report';
import type { ToolCall } from '../../state';
import { describeFailure, getApplicationFailure, toActivityOptions } from '../../tasks';
import type { Attempt } from '../outcome';

/** The activity enforces the tool's timeout. Temporal's start-to-close timeout is longer by this. */
export const TIMEOUT_GRACE_MS = 30_000;
/** Replaces `TIMEOUT_GRACE_MS` for a tool with `concurrency`, whose activity may wait for a slot. */
const MAX_SLOT_WAIT_MS = 24 * 3_600_000;

export function createToolTask(conversation: Conversation, call: ToolCall): ToolTask {
  const { key, fingerprint, timeoutMs, effect, nonce } = call.plan;
  return {
    ...conversation.getAgentTask(call.agent),
    turn: getTraceContext(conversation.state),
    tool: call.tool,
    arguments: call.arguments,
    callId: call.id,
    key,
    fingerprint,
    timeoutMs,
    effect,
    nonce,
    approved: call.decision?.outcome === 'approved' || undefined,
    plan: call.planned,
  };
}

export function createToolOptions(call: ToolCall): LocalActivityOptions {
  return {
    ...toActivityOptions(call.plan, call.plan.concurrency ? MAX_SLOT_WAIT_MS : TIMEOUT_GRACE_MS),
    summary: toCodeSpan(truncateText(call.arguments, 80)),
  };
}

/** Rethrows an error that is not a Temporal failure, so that it fails the workflow task. */
export function toFailedAttempt(error: unknown): Attempt {
  if (!(error instanceof TemporalFailure)) throw error;
  if (isCancellation(error)) return { type: 'cancelled' };
  const failure = getApplicationFailure(error);
  const { code, message } = describeFailure(error);
  const result = (failure?.details?.[0] as ToolFailure | undefined) ?? createToolFailure(code, message, true);
  return { type: failure?.type === TOOL_RETRY ? 'retry-requested' : 'crashed', result };
}
