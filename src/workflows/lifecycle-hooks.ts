// Starts a hook workflow for each event that the worker has a hook for.
import { log, startChild, uuid4, workflowInfo } from '@temporalio/workflow';
import { createHookId, getHookWorkflowId } from '../core/ids';
import { HOOK_WORKFLOW, type HookDelivery, type HookName } from '../core/lifecycle-hooks';
import { countJsonBytes } from '../core/limits';
import { getOwner } from '../core/owner';
import type { TurnResult } from '../core/turn-result';
import type { Conversation } from './conversation';

/** One workflow task can end every queued turn, and Temporal limits its commands to 4 MiB in total. */
const MAX_INLINE_DATA_BYTES = 16_000;

/** The run waits for the workflow to start, and never for the hook. */
export function startHookDelivery(
  conversation: Conversation,
  hook: HookName,
  { turnId, result, logIndex }: { turnId?: string; result?: TurnResult; logIndex?: number } = {},
): void {
  const { agent, context, hooks } = conversation.state;
  if (!hooks?.names.includes(hook)) return;
  const { workflowId: conversationId, runId } = workflowInfo();
  const id = createHookId(uuid4());
  const isInline = conversation.contextBytes + countJsonBytes(result ?? null) <= MAX_INLINE_DATA_BYTES;
  const delivery: HookDelivery = {
    call: { hook, id, conversationId, agent, turnId, at: new Date().toISOString() },
    owner: getOwner(context),
    data: isInline ? { context, result } : { runId, logIndex },
    ...hooks.delivery,
  };
  conversation.runDetachedTask(() =>
    startChild(HOOK_WORKFLOW, {
      workflowId: getHookWorkflowId(conversationId, id),
      args: [delivery],
      parentClosePolicy: 'ABANDON',
      // After a workflow reset, the hook workflow may be running already.
    }).catch((error: Error) => log.warn('A hook workflow was not started', { hook, reason: error.message })),
  );
}
