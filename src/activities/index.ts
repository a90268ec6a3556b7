import { Context } from '@temporalio/activity';
import { WorkflowNotFoundError } from '@temporalio/common';
import { runInSecretScope } from '../core/redaction';
import { ORIGIN_MEMO } from '../core/status';
import type {
  ConversationIdentity,
  NotifyTask,
  TaskInput,
  TaskKind,
  TaskOutput,
  ToolOutcome,
  ToolTask,
} from '../core/tasks';
import { archiveLogPage, attachObjectStore, createSegmentStore, sweepObjects } from './blob-store';
import { copySourceLog } from './branching/fork';
import { prepareRewind } from './branching/rewind';
import type { TaskContext, WorkerServices } from './context';
import { callModel } from './model/call-model';
import { compactTranscript } from './model/compact';
import { createFailure, toFailure } from './failures';
import { Heartbeat } from './heartbeat';
import { runUntilShutdown } from './local-shutdown';
import { applyMiddleware } from './middleware';
import { getWorkflowExecution } from './workflow-execution';
import { callLifecycleHook, readHookData } from './lifecycle-hooks';
import { prepareAgent } from './prepare';
import { restoreFailedRun } from './restore';
import { runHook } from './timeout';
import { runReconcileTask } from './tool/reconcile';
import { completeWrite } from './tool/report-write';
import { runToolTask } from './tool/run-tool';
import { validateArguments, validateResult } from './tool/validate';

type Handler<Kind extends TaskKind> = (
  task: TaskInput<Kind>,
  attempt: TaskContext,
) => Promise<TaskOutput<Kind>>;

const HANDLERS: { [Kind in TaskKind]: Handler<Kind> } = {
  prepare: prepareAgent,
  model: (task, attempt) =>
    attempt.activity.info.isLocal
      ? attempt.localModelCalls.runCall(attempt.activity, () => callModel(task, attempt))
      : callModel(task, attempt),
  compact: compactTranscript,
  tool: runToolTask,
  reconcile: runReconcileTask,
  result: validateResult,
  arguments: validateArguments,
  restore: restoreFailedRun,
  rewind: prepareRewind,
  fork: copySourceLog,
  notify: callNotifyHook,
  hook: callLifecycleHook,
  hookData: readHookData,
  exists: checkConversationExists,
  archive: archiveLogPage,
  sweep: sweepObjects,
  segment: (_task, { activity }) =>
    createSegmentStore(activity).get(getWorkflowExecution(activity).workflowId),
};

/** Temporal sends every activity type to `default`, so the type can be the name of a tool or model. */
export function createActivities(services: WorkerServices): {
  default(task: { kind: TaskKind }): Promise<unknown>;
} {
  return {
    async default(task) {
      const activity = Context.current();
      attachObjectStore(activity, services.objectStore);
      if (!Object.hasOwn(HANDLERS, task?.kind)) {
        const message = 'This task queue belongs to Perdure. Run other activities on a queue of their own.';
        throw createFailure({ type: 'invalid_input', message, nonRetryable: true });
      }
      const runIn = (context: Context): Promise<unknown> =>
        runInSecretScope(() => runAttempt(task, context, services));
      const run = (): Promise<unknown> =>
        isReplaceableTask(task, activity)
          ? runUntilShutdown(activity, services.isRunning, runIn)
          : runIn(activity);
      const attempt = applyMiddleware([services.observer?.observeTask], run)({ task, activity });
      if (!isWriteTask(task)) return attempt;
      return completeWrite(
        task,
        { activity, isRunning: services.isRunning },
        attempt as Promise<ToolOutcome>,
      );
    },
  };
}

/** Whether `activity` is local, and the workflow replaces it with an ordinary one after a shutdown. */
function isReplaceableTask(
  task: { kind: TaskKind } & Pick<ToolTask, 'isReplaceable'>,
  activity: Context,
): boolean {
  return activity.info.isLocal && (task.kind === 'model' || task.isReplaceable === true);
}

function isWriteTask(task: { kind: TaskKind }): task is { kind: 'tool' } & ToolTask {
  return task.kind === 'tool' && (task as Partial<ToolTask>).effect === 'write';
}

async function runAttempt(
  task: { kind: TaskKind },
  activity: Context,
  services: WorkerServices,
): Promise<unknown> {
  const heartbeat = new Heartbeat(activity, services.publisher);
  try {
    return await HANDLERS[task.kind](task as never, { ...services, activity, heartbeat });
  } catch (error) {
    throw toFailure(error, activity);
  } finally {
    heartbeat.stop();
  }
}

async function callNotifyHook(task: NotifyTask, { notify, activity }: TaskContext): Promise<void> {
  const { agent, tenant, user, attention, conversationId = getWorkflowExecution(activity).workflowId } = task;
  const notification = { ...attention, conversationId, agent, tenant, user };
  await Promise.race([runHook('The notify hook', () => notify?.(notification)), activity.cancelled]);
}

/** False only when that is certain: the id is unknown, or now names another conversation. */
async function checkConversationExists(
  { conversationId, firstRunId }: ConversationIdentity,
  { activity }: TaskContext,
): Promise<boolean> {
  try {
    const { raw, memo } = await activity.client.workflow.getHandle(conversationId).describe();
    return (
      !firstRunId ||
      (memo?.[ORIGIN_MEMO] ?? (raw.workflowExecutionInfo?.firstRunId || firstRunId)) === firstRunId
    );
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
}
