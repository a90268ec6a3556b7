// Runs an activity or a workflow that Perdure does not host, on any task queue.
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  executeChild,
  scheduleActivity,
  TemporalFailure,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { isPerdureError } from '../../../core/errors';
import { getExternalWorkflowId } from '../../../core/ids';
import { isUnreadable, type Json } from '../../../core/json';
import type { ExternalCall } from '../../../core/pending-calls';
import type { ExternalExecutor } from '../../../core/tasks';
import { truncateText } from '../../../core/text';
import { createNotStarted, createToolFailure, type ToolResult } from '../../../core/tool-result';
import type { Conversation } from '../../conversation';
import type { ToolCall } from '../../state';
import { toActivityOptions } from '../../tasks';
import type { Attempt } from '../outcome';
import { validateResult } from '../validation';
import { repeatAttempts } from './repeat-attempts';
import { createToolOptions } from './tool-task';

/** The details of the cancellation of an activity that no worker had taken. */
const NOT_STARTED_DETAILS = 'ACTIVITY_ID_NOT_STARTED';

export function listExternalCalls({ state, callStates }: Conversation): ExternalCall[] {
  return (state.turn?.calls ?? []).flatMap((call) => {
    const { executor, key } = call.plan;
    if (!executor || !('taskQueue' in executor) || !callStates.hasStatus(call, 'running')) return [];
    const { type, taskQueue } = executor;
    const workflowId =
      type === 'workflow' ? getExternalWorkflowId(workflowInfo().workflowId, key) : undefined;
    return { callId: call.id, tool: call.tool, type, taskQueue, workflowId };
  });
}

/** `stop` and `close` cancel the call, and wait for its outcome. */
export async function executeExternal(conversation: Conversation, call: ToolCall): Promise<Attempt[]> {
  const executor = call.plan.executor as ExternalExecutor;
  const scope = new CancellationScope({ cancellable: true, parent: conversation.turnScope });
  const runAttempt = async (): Promise<Attempt> => {
    let data: Json;
    try {
      data = await (executor.type === 'workflow' ? runWorkflow : runActivity)(call, executor);
    } catch (error) {
      return toFailedAttempt(error, executor);
    }
    return { type: 'returned', result: await toResult(conversation, call, data) };
  };
  conversation.externalScopes.add(scope);
  try {
    return await scope.run(async () =>
      executor.type === 'workflow' ? [await runAttempt()] : repeatAttempts(call, runAttempt, suggestsRetry),
    );
  } finally {
    conversation.externalScopes.delete(scope);
  }
}

function suggestsRetry(attempt: Attempt): boolean {
  return attempt.type === 'crashed' && attempt.result.error.retry_suggested;
}

function runActivity(call: ToolCall, { name, taskQueue }: ExternalExecutor): Promise<Json> {
  return scheduleActivity(name, [JSON.parse(call.plan.input!)], {
    ...toActivityOptions(call.plan),
    summary: createToolOptions(call).summary,
    taskQueue,
    retry: { maximumAttempts: 1 },
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
  });
}

function runWorkflow(call: ToolCall, { name, taskQueue, timeoutMs }: ExternalExecutor): Promise<Json> {
  return executeChild(name, {
    workflowId: getExternalWorkflowId(workflowInfo().workflowId, call.plan.key),
    taskQueue,
    args: [JSON.parse(call.plan.input!)],
    workflowExecutionTimeout: timeoutMs,
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    // Terminating it would skip its compensations.
    parentClosePolicy: 'REQUEST_CANCEL',
  }) as Promise<Json>;
}

async function toResult(
  conversation: Conversation,
  { tool, agent, plan, arguments: argumentsText }: ToolCall,
  data: Json,
): Promise<ToolResult> {
  const createUnusable = (problem: string): ToolResult =>
    createToolFailure(
      'invalid_output',
      `${tool} ran, but its output is unusable, so do not call it again for this: ${problem}`,
    );
  if (isUnreadable(data)) return createUnusable('It is not a JSON payload that this worker can decode.');
  const reference = { tool, agent, key: plan.key, arguments: plan.hasResultHook && argumentsText };
  return validateResult(conversation, reference, { data: data ?? null }).catch((error: unknown) => {
    if (!isPerdureError(error)) throw error;
    return createUnusable(error.message);
  });
}

/** Only a failure type that the tool declares in `errorTypes` shows that there was no effect. */
function toFailedAttempt(error: unknown, { errorTypes }: ExternalExecutor): Attempt {
  if (!(error instanceof TemporalFailure)) throw error;
  let cause: Error = error;
  while (
    !(cause instanceof ApplicationFailure || cause instanceof TimeoutFailure) &&
    cause.cause instanceof TemporalFailure
  )
    cause = cause.cause;
  if (cause instanceof CancelledFailure) {
    // Without a wrapping failure, it was cancelled before it was scheduled.
    const isUnstarted =
      cause === error || (error instanceof ActivityFailure && cause.details[0] === NOT_STARTED_DETAILS);
    if (isUnstarted) return { type: 'returned', result: createNotStarted('the turn was stopped.') };
    return {
      type: 'crashed',
      result: createToolFailure('interrupted', 'The call was cancelled before it finished.'),
    };
  }
  const message = truncateText(cause.message, 1_000);
  if (cause instanceof TimeoutFailure)
    return { type: 'crashed', result: createToolFailure('timeout', message, true) };
  const failure = cause instanceof ApplicationFailure ? cause : undefined;
  const type = truncateText(failure?.type ?? '', 64);
  if (errorTypes.includes(type)) return { type: 'returned', result: createToolFailure(type, message) };
  return {
    type: 'crashed',
    result: createToolFailure('tool_failed', type ? `${type}: ${message}` : message, !failure?.nonRetryable),
  };
}
