import { temporal } from '@temporalio/proto';
import type { ConversationStatus } from '../core/status';
import type { ClientTransport } from './transport';
import { listRecentPollers } from './worker-check';

const { TASK_QUEUE_TYPE_ACTIVITY, TASK_QUEUE_TYPE_WORKFLOW } = temporal.api.enums.v1.TaskQueueType;

/** Sets `hasWorker` on each running call of an activity tool or a workflow tool. */
export async function addWorkerPresence(
  { temporal: client }: ClientTransport,
  status: ConversationStatus,
): Promise<ConversationStatus> {
  const pollers = new Map<string, Promise<unknown[]>>();
  // A worker of release 0.1.0 answers without these lists.
  const { pendingCalls = [], reminders = [], externalCalls = [] } = status;
  const checkedCalls = externalCalls.map(async (call) => {
    const type = call.type === 'activity' ? TASK_QUEUE_TYPE_ACTIVITY : TASK_QUEUE_TYPE_WORKFLOW;
    const found = await pollers.getOrInsertComputed(`${type}/${call.taskQueue}`, () =>
      listRecentPollers(client, call.taskQueue, { type }),
    );
    return { ...call, hasWorker: found.length > 0 };
  });
  return { ...status, pendingCalls, reminders, externalCalls: await Promise.all(checkedCalls) };
}
