import type { Context } from '@temporalio/activity';
import { parseAnswerId } from '../../../core/ids';
import type { IndexedMessage } from '../../../core/log';
import { findResultIds } from '../../../core/result-ids';
import type { TurnResult } from '../../../core/turn-result';
import { getWorkflowExecution } from '../../workflow-execution';
import { runWithResultStore } from './store-result';

/**
 * The workflow truncates a subagent's answer, and cannot store it. So the next model step copies it from the
 * child workflow, which retention will remove. Never rejects.
 */
export async function storeSubagentAnswers(
  indexedMessages: readonly IndexedMessage[],
  activity: Context,
): Promise<void> {
  const lastReplyIndex = indexedMessages.findLastIndex(({ message }) => message.role === 'assistant');
  const resultIds = indexedMessages
    .slice(lastReplyIndex + 1)
    .flatMap(({ message }) => findResultIds(message));
  const storeAnswer = async (resultId: string): Promise<void> => {
    const childId = parseAnswerId(getWorkflowExecution(activity).workflowId, resultId);
    if (!childId) return;
    await runWithResultStore(activity, async (store) => {
      const { text, output } = (await activity.client.workflow.getHandle(childId).result()) as TurnResult;
      await store.write([output === undefined ? text : JSON.stringify(output)], resultId);
    });
  };
  await Promise.all(resultIds.map(storeAnswer));
}
