import type { Conversation } from '../../conversation';
import { runLocalTask } from '../../local-task';
import { countLocalResult, LOCAL_RETRY_THRESHOLD_MS } from '../../quick';
import type { ToolCall } from '../../state';
import { requiresOrdinaryActivity } from '../../tasks';
import type { Attempt } from '../outcome';
import { executeActivity } from './activity';
import { createToolOptions, createToolTask, toFailedAttempt } from './tool-task';

/** Runs a `read` tool. The input always has the context, since a local activity cannot query for it. */
export async function executeLocalActivity(conversation: Conversation, call: ToolCall): Promise<Attempt[]> {
  const isReplaceable = conversation.settings.quick;
  const task = { ...createToolTask(conversation, call), context: conversation.state.context, isReplaceable };
  const options = {
    ...createToolOptions(call),
    localRetryThreshold: isReplaceable && LOCAL_RETRY_THRESHOLD_MS,
  };
  try {
    const result = await conversation.turnScope.run(() => runLocalTask(call.tool, 'tool', task, options));
    countLocalResult(conversation, result);
    return [{ type: 'returned', result }];
  } catch (error) {
    if (isReplaceable && requiresOrdinaryActivity(error)) return executeActivity(conversation, call);
    const attempt = toFailedAttempt(error);
    countLocalResult(conversation, attempt);
    return [attempt];
  }
}
