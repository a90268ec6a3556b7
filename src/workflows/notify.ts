import { CancellationScope, log } from '@temporalio/workflow';
import type { InboxItem } from '../core/approvals';
import { getOwner } from '../core/owner';
import type { NotifyTask } from '../core/tasks';
import type { Conversation } from './conversation';
import { describeFailure, runTask } from './tasks';

/** Calls the worker's `notify` hook beside the turn. If the hook fails, the item is still in the inbox. */
export function sendNotification(conversation: Conversation, item: InboxItem): void {
  const { state, settings, pendingNotifications } = conversation;
  // A subagent relays its items, and the root conversation sends the notification.
  if (!settings.notifies || state.parent) return;
  const task = { agent: state.agent, ...getOwner(state.context), attention: item };
  pendingNotifications.add(item);
  conversation.spawn(
    CancellationScope.nonCancellable(() => runNotifyHook(task)).finally(() =>
      pendingNotifications.delete(item),
    ),
  );
}

export function runNotifyHook(task: NotifyTask): Promise<void> {
  const options = { startToCloseTimeout: '30s', retry: { maximumAttempts: 5 } } as const;
  return runTask('perdure.notify', 'notify', task, options).catch((error: unknown) =>
    log.warn('The notify hook failed', { ...describeFailure(error) }),
  );
}
