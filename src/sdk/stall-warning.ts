import type { WorkflowExecutionDescription } from '@temporalio/client';
import { temporal } from '@temporalio/proto';
import { getElapsedMs } from '../temporal/timestamps';
import type { ClientTransport } from './transport';
import { findWorkerKeyError } from './worker-check';

const { PENDING_ACTIVITY_STATE_SCHEDULED } = temporal.api.enums.v1.PendingActivityState;
const { PENDING_WORKFLOW_TASK_STATE_SCHEDULED } = temporal.api.enums.v1.PendingWorkflowTaskState;

const STALL_CHECK_INTERVAL_MS = 5_000;
/** Below the interval, so that the first check detects a task that was scheduled just after the wait began. */
const STALL_THRESHOLD_MS = 4_000;

/** A turn that ends before the first of these costs no request. */
const EARLY_TURN_CHECKS_MS = [1_200, 2_500];

/**
 * Returns `promise`'s result. Calls `onWaiting` once if no worker processes the conversation while it is pending.
 * With `isTurn`, it also reports a wait for the model.
 */
export function warnIfStalled<Result>(
  transport: ClientTransport,
  conversationId: string,
  promise: Promise<Result>,
  { isTurn = false } = {},
): Promise<Result> {
  let hasWarned = false;
  const checkConversation = async (detectsStall: boolean): Promise<void> => {
    if (hasWarned && !isTurn) return;
    const description = await transport.describeWorkflow(conversationId);
    if (isTurn) transport.modelRetryWarner.warnIfRetrying(description);
    const warning = detectsStall && !hasWarned && (await getStallWarning(transport, description));
    if (!warning) return;
    hasWarned = true;
    transport.options.onWaiting(warning);
  };
  const startCheck = (detectsStall: boolean): void =>
    void checkConversation(detectsStall).catch(() => undefined);
  const timers = [
    setInterval(startCheck, STALL_CHECK_INTERVAL_MS, true).unref(),
    ...(isTurn ? EARLY_TURN_CHECKS_MS : []).map((delayMs) => setTimeout(startCheck, delayMs, false).unref()),
  ];
  return promise.finally(() => timers.forEach(clearTimeout));
}

async function getStallWarning(
  transport: ClientTransport,
  {
    workflowId: conversationId,
    raw: { pendingWorkflowTask, pendingActivities },
  }: WorkflowExecutionDescription,
): Promise<string | undefined> {
  const keyError =
    (pendingWorkflowTask?.attempt ?? 0) > 1 && (await findWorkerKeyError(transport.temporal, conversationId));
  if (keyError) return `Conversation "${conversationId}" is waiting. ${keyError.message}`;

  const unstartedTasks: temporal.api.workflow.v1.IPendingActivityInfo[] = [
    ...(pendingWorkflowTask?.state === PENDING_WORKFLOW_TASK_STATE_SCHEDULED
      ? [{ scheduledTime: pendingWorkflowTask.scheduledTime }]
      : []),
    ...(pendingActivities ?? []).filter(
      ({ attempt, state }) => attempt === 1 && state === PENDING_ACTIVITY_STATE_SCHEDULED,
    ),
  ];
  const stalledTask = unstartedTasks.find(
    ({ scheduledTime }) => getElapsedMs(scheduledTime) > STALL_THRESHOLD_MS,
  );
  if (!stalledTask) return undefined;
  // An activity tool has a task queue of its own.
  const taskQueue = stalledTask.activityOptions?.taskQueue?.name || transport.options.taskQueue;
  return `Conversation "${conversationId}" is waiting for a worker on task queue "${taskQueue}". It continues when one is available.`;
}
