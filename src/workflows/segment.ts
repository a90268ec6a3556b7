import { continueAsNew, sleep, workflowInfo } from '@temporalio/workflow';
import type { ConversationIdentity } from '../core/tasks';
import { runLocalTask } from './local-task';
import { hasSegmentReload } from './patches';
import { checkDecoded } from './tasks';

const TASK_OPTIONS = { startToCloseTimeout: 30_000, retry: { maximumAttempts: 3 } };

/**
 * Holds a part of a conversation as its input, which readers take from its first event. It stays
 * open, so that retention cannot remove it, until the conversation itself is gone. The worker omits
 * `content` when it runs the workflow, so that its cache does not retain it.
 */
export async function conversationSegment(
  owner: ConversationIdentity & { checkEveryMs?: number },
  content?: unknown,
): Promise<void> {
  for (;;) {
    await sleep(owner.checkEveryMs ?? '1 day');
    if (!(await mayConversationExist(owner))) return;
    if (!workflowInfo().continueAsNewSuggested) continue;
    if (hasSegmentReload()) {
      content = await runLocalTask('perdure.segment', 'segment', {}, TASK_OPTIONS).catch(() => undefined);
      if (content === undefined) continue;
      checkDecoded(content);
    }
    await continueAsNew<typeof conversationSegment>(owner, content);
  }
}

/** A failed check counts as true. */
export function mayConversationExist(owner: ConversationIdentity): Promise<boolean> {
  return runLocalTask('perdure.exists', 'exists', owner, TASK_OPTIONS).catch(() => true);
}
