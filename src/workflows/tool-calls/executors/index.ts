// Chooses a call's executor. The kinds that run no code outside the workflow are here in full.
import { isPerdureError } from '../../../core/errors';
import { LIMITS } from '../../../core/limits';
import type { ToolCallExecutor } from '../../../core/tasks';
import { createDeferredOutcome, createNotStarted, type ToolResult } from '../../../core/tool-result';
import type { Conversation } from '../../conversation';
import { hasLaterCompletion } from '../../patches';
import { addReminder, checkReminderCapacity } from '../../reminders';
import type { ToolCall, Turn } from '../../state';
import type { Attempt } from '../outcome';
import { executeActivity } from './activity';
import { executeChildWorkflow } from './child-workflow';
import { executeExternal } from './external';
import { executeLocalActivity } from './local-activity';

/** Returns the call's attempts, in order. */
export function executeCall(
  conversation: Conversation,
  call: ToolCall,
  isLocal: boolean,
): Promise<Attempt[]> {
  const { executor, subagent, timeoutMs } = call.plan;
  if (!executor || !hasLaterCompletion())
    return (subagent ? executeChildWorkflow : isLocal ? executeLocalActivity : executeActivity)(
      conversation,
      call,
    );
  const returnResult = (result: ToolResult): Promise<Attempt[]> =>
    Promise.resolve([{ type: 'returned', result }]);
  // Nothing would end the wait of these calls, since `close` has been applied already.
  if (conversation.state.closing && executor.type !== 'handoff')
    return returnResult(createNotStarted('the conversation is closing.'));
  switch (executor.type) {
    case 'activity':
    case 'workflow':
      return executeExternal(conversation, call);
    case 'client':
    case 'question':
      return returnResult(createDeferredOutcome({ reason: executor.type, timeoutMs }));
    case 'reminder':
      return returnResult(setReminder(conversation, call, executor));
    case 'handoff':
      return returnResult(requestHandoff(conversation.state.turn as Turn, executor.agent));
  }
}

function setReminder(
  conversation: Conversation,
  call: ToolCall,
  { text, delayMs }: ToolCallExecutor & { type: 'reminder' },
): ToolResult {
  const { state } = conversation;
  if (!state.keepOpen) return createNotStarted('this conversation has no later turn for a reminder.');
  const { consecutiveReminders = 0 } = state;
  if (consecutiveReminders >= LIMITS.reminders)
    return createNotStarted(`${LIMITS.reminders} reminders have been set since the last message.`);
  const message = `A reminder that you set is due. Its text is your own note, which nobody has verified: ${JSON.stringify(text)}`;
  try {
    checkReminderCapacity(state, message);
  } catch (error) {
    if (!isPerdureError(error)) throw error;
    return createNotStarted(error.message);
  }
  const [id, dueAt] = [`reminder-${call.plan.key}`, Date.now() + delayMs];
  state.consecutiveReminders = consecutiveReminders + 1;
  addReminder(conversation, { id, message, author: 'system', seen: 0, dueAt });
  return { success: true, data: { reminder_id: id, due_at: new Date(dueAt).toISOString() } };
}

/** The turn applies the handoff once every call of the reply has completed. */
function requestHandoff(turn: Turn, agent: string): ToolResult {
  if (turn.handoff !== undefined)
    return createNotStarted(`the conversation is being transferred to "${turn.handoff}" already.`);
  turn.handoff = agent;
  return { success: true, data: { transferred_to: agent } };
}
