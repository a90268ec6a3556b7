// Delivers a write's result through an outage of Temporal. The SDK drops a result after 10 s of retries.
import { CompleteAsyncError } from '@temporalio/activity';
import { ActivityCompletionError, ActivityNotFoundError } from '@temporalio/client';
import { ApplicationFailure, WorkflowNotFoundError } from '@temporalio/common';
import { getOutcomeWorkflowId, listAncestorIds } from '../../core/ids';
import { LATE_RESULT, RESOLUTION_SIGNAL, type Resolution } from '../../core/outcomes';
import { TOOL_CRASH, TOOL_RETRY, type ToolOutcome, type ToolTask } from '../../core/tasks';
import { hadEffect, type ToolResult } from '../../core/tool-result';
import { retry } from '../../temporal/retry';
import type { TaskContext } from '../context';
import { getWorkflowExecution } from '../workflow-execution';

const REQUEST_TIMEOUT_MS = 15_000;
const RETRY_INTERVAL_MS = 500;
const MAX_DELIVERY_MS = 24 * 3_600_000;
/** A worker that is shutting down stops delivering after this long. The outcome then stays unknown. */
const MAX_SHUTDOWN_DELIVERY_MS = 30_000;

type Reporter = Pick<TaskContext, 'activity' | 'isRunning'>;

/** Completes the activity with the outcome of `attempt`. If the attempt has timed out, that is a late result. */
export async function completeWrite(
  task: ToolTask,
  reporter: Reporter,
  attempt: Promise<ToolOutcome>,
): Promise<never> {
  const { client, info } = reporter.activity;
  const { namespace, activityId, taskToken } = info;
  const { workflowId } = getWorkflowExecution(reporter.activity);
  const options = {
    serializationContext: { type: 'activity', namespace, workflowId, activityId, isLocal: false },
  } as const;
  const outcome = await attempt.catch((error: unknown) => {
    if (error instanceof ApplicationFailure && (error.type === TOOL_RETRY || error.type === TOOL_CRASH))
      return error;
    throw error;
  });
  const isFailure = outcome instanceof ApplicationFailure;
  try {
    await deliver(
      reporter,
      () =>
        isFailure
          ? client.activity.fail(taskToken, outcome, options)
          : client.activity.complete(taskToken, outcome, options),
      (error) => error instanceof ActivityCompletionError,
    );
  } catch (error) {
    if (!(error instanceof ActivityNotFoundError)) throw error;
    // A failure is not sent: if it was recorded after all, a later attempt may have had the effect.
    if (!isFailure && !outcome.deferral) await reportLateResult(task, reporter, outcome);
  }
  throw new CompleteAsyncError();
}

/**
 * Sends the result to the first open workflow that tracks the call: its conversation, an ancestor, or
 * the outcome workflow. A workflow that has the result already ignores it. Never rejects.
 */
export async function reportLateResult(
  { key, tool }: ToolTask,
  reporter: Reporter,
  result: ToolResult,
): Promise<void> {
  const { client, log } = reporter.activity;
  const { workflowId } = getWorkflowExecution(reporter.activity);
  const conversationIds = [workflowId, ...listAncestorIds(workflowId)];
  const resolution: Resolution = {
    id: key,
    status: hadEffect(result) ? 'applied' : 'not_applied',
    data: result.success ? result.data : undefined,
    by: LATE_RESULT,
    at: new Date().toISOString(),
  };
  for (const receiverId of [...conversationIds, getOutcomeWorkflowId(conversationIds.at(-1)!, key)]) {
    try {
      return await deliver(
        reporter,
        () => client.workflow.getHandle(receiverId).signal(RESOLUTION_SIGNAL, resolution),
        (error) => !(error instanceof WorkflowNotFoundError),
      );
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) break;
    }
  }
  log.warn('No conversation took the late result of a call', {
    tool,
    idempotencyKey: key,
    status: resolution.status,
  });
}

/** Retries `request` while `isTransient`. The activity's cancellation does not abort it. */
export function deliver(
  { activity, isRunning }: Reporter,
  request: () => Promise<void>,
  isTransient: (error: unknown) => boolean,
): Promise<void> {
  let deadline = Date.now() + MAX_DELIVERY_MS;
  return retry(() => activity.client.withAbortSignal(AbortSignal.timeout(REQUEST_TIMEOUT_MS), request), {
    getDelayMs(error) {
      if (!isRunning()) deadline = Math.min(deadline, Date.now() + MAX_SHUTDOWN_DELIVERY_MS);
      return isTransient(error) && Date.now() < deadline ? RETRY_INTERVAL_MS : undefined;
    },
  });
}
