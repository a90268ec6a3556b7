import type { Context } from '@temporalio/activity';
import { ActivityNotFoundError, WorkflowNotFoundError } from '@temporalio/client';
import { Semaphore } from 'async-mutex';
import type { PlannedRun } from '../../agents/planned-tool';
import type { BoundAgent } from '../../agents/resolve';
import type { Tool } from '../../agents/tool';
import type { Json } from '../../core/json';
import { getSafeMessage } from '../../core/redaction';
import { TOOL_CRASH, TOOL_RETRY, type ToolOutcome, type ToolTask } from '../../core/tasks';
import { createNotStarted, hadEffect, type ToolFailure } from '../../core/tool-result';
import { prepareUpload } from '../../storage/files';
import { isTransientError } from '../../temporal/errors';
import { createToolOutputStore } from '../blob-store';
import { bindAgent, type TaskContext } from '../context';
import { createFailure, createInterruptionError } from '../failures';
import { checkExecution, checkToolCall, getOutputOptions } from '../hooks/tool-hooks';
import { getWorkflowExecution } from '../workflow-execution';
import { needsApproval, parseArguments } from './arguments';
import { CallbackToken } from './callback-token';
import { executeTool, createInvalidOutput, type Execution } from './execute-tool';
import { addPagingTool } from './paging/read-result-tool';
import { storeFullResult } from './paging/store-result';
import { createRemovedToolFailure } from './prepare-calls';
import { deliver, reportLateResult } from './report-write';

interface CheckedCall {
  tool: Tool;
  input: unknown;
  bound: BoundAgent;
}

export async function runToolTask(task: ToolTask, attempt: TaskContext): Promise<ToolOutcome> {
  const { activity } = attempt;
  // In a task of release 0.1.0, the workflow does not see the earlier attempts, which may have had an effect.
  const hasUnseenAttempts = task.effect === undefined && (activity.info.attempt > 1 || task.interrupted);
  const checked = await checkCall(task, attempt).catch((error: unknown) => {
    activity.cancellationSignal.throwIfAborted();
    return createNotStarted(getSafeMessage(error));
  });
  if ('error' in checked) {
    if (hasUnseenAttempts) throw createAttemptFailure(TOOL_CRASH, checked);
    return checked;
  }

  const { tool, input, bound } = checked;
  const hookScope = { ...checked, activity };
  const rejection = await checkToolCall(hookScope);
  if (rejection) {
    if (hasUnseenAttempts) throw createAttemptFailure(TOOL_CRASH, rejection);
    if (rejection.error.retry_suggested) throw createAttemptFailure(TOOL_RETRY, rejection);
    return rejection;
  }

  const { effect = 'write' } = tool;
  const controller = new AbortController();
  const callbackToken = new CallbackToken(task, attempt);
  const run = {
    ...createToolRun(task, bound.context, activity),
    getCallbackToken: () => callbackToken.getValue(),
    reportProgress: (progress: Json) => attempt.heartbeat.reportToolProgress(task.callId, progress),
  };
  let started: Promise<Execution> | undefined;
  const outputOptions = getOutputOptions(bound);
  const execute = (): Promise<Execution> =>
    (started = executeTool(tool, input, run, controller, task.timeoutMs, outputOptions).then((execution) =>
      outputOptions.isWhole ? checkExecution(hookScope, execution) : execution,
    ));
  // Only an effect counts: an error that follows the abort does not show that there was none.
  const reportLateEffect = async (pending: Promise<Execution> | undefined): Promise<void> => {
    const late = effect === 'read' ? undefined : await pending;
    if (late?.ended === 'crashed') return reportLateEffect(late.lateExecution);
    if (late && hadEffect(late.result))
      await reportLateResult(task, attempt, await storeFullResult(late, activity));
  };
  const release = await acquireSlot(tool, attempt);
  const execution = await (
    effect === 'write'
      ? runOnce(execute, controller, activity)
      : runInterruptibly(execute, controller, activity, task)
  )
    .catch((error: unknown) => {
      void reportLateEffect(started);
      throw error;
    })
    .finally(release);
  if (execution.ended === 'crashed') void reportLateEffect(execution.lateExecution);
  if (execution.ended === 'deferred')
    return callbackToken.stored?.then(() => execution.result) ?? execution.result;
  const isTainted = hasUnseenAttempts && effect !== 'read' && !hadEffect(execution.result);
  if (execution.ended === 'answered' && !isTainted)
    return storeFiles(tool, { ...execution, result: await storeFullResult(execution, activity) }, attempt);
  throw createAttemptFailure(
    execution.ended === 'retry' && !isTainted ? TOOL_RETRY : TOOL_CRASH,
    execution.result as ToolFailure,
  );
}

export function createToolRun(
  task: ToolTask,
  context: unknown,
  activity: Context,
): Omit<PlannedRun<unknown>, 'signal'> {
  return {
    context,
    idempotencyKey: task.key,
    conversationId: getWorkflowExecution(activity).workflowId,
    attempt: activity.info.attempt + (task.earlierAttempts ?? 0),
    plan: task.plan,
  };
}

export async function findTool(
  bound: BoundAgent,
  task: Pick<ToolTask, 'tool'>,
  { connections }: TaskContext,
): Promise<Tool | undefined> {
  const tools = addPagingTool(bound.agent, await connections.expand(bound.getTools()));
  return tools.find(({ name }) => name === task.tool);
}

async function acquireSlot(
  { name, concurrency }: Tool,
  { toolSemaphores: slots, activity }: TaskContext,
): Promise<(() => void) | undefined> {
  if (!concurrency) return undefined;
  const semaphore = slots.getOrInsertComputed(name, () => new Semaphore(concurrency));
  const taken = semaphore.acquire().then(([, release]) => release);
  return Promise.race([taken, activity.cancelled]).catch(() => {
    void taken.then((release) => release());
    throw createInterruptionError(activity);
  });
}

/** Never throws, and outlasts a stop: the tool has run. */
async function storeFiles(
  tool: Tool,
  { result, files }: Execution & { ended: 'answered' },
  attempt: TaskContext,
): Promise<ToolOutcome> {
  if (!files || !result.success) return result;
  const { activity } = attempt;
  try {
    const upload = prepareUpload(activity.client, getWorkflowExecution(activity).workflowId, files);
    const blobStore = createToolOutputStore(activity);
    await deliver(attempt, () => upload.store(blobStore), isTransientError);
    return { ...result, files: upload.references };
  } catch (error) {
    return createInvalidOutput(tool, getSafeMessage(error));
  }
}

/** Rejects a call whose tool, parsed input or approval rule has changed since the call was prepared. */
async function checkCall(task: ToolTask, attempt: TaskContext): Promise<CheckedCall | ToolFailure> {
  const bound = await bindAgent(attempt, task);
  const tool = await findTool(bound, task, attempt);
  if (!tool || tool.executor) return createRemovedToolFailure(task.tool);
  const parsed = await parseArguments(tool, task.arguments, { fingerprint: task.fingerprint });
  if ('error' in parsed || parsed.fingerprint !== task.fingerprint) {
    return createNotStarted(
      'the tool has changed since the call was made, or its schema has a random or time-based default.',
      true,
    );
  }
  // An earlier attempt of a tool that is not a write may have changed what the rule reads.
  const isRetry = attempt.activity.info.attempt > 1 || (task.effect === 'idempotent' && task.earlierAttempts);
  if (!task.approved && !isRetry && (await needsApproval(tool, parsed.input, bound.context))) {
    return createNotStarted('it now needs approval. Make the call again to ask for one.', true);
  }
  return { tool, input: parsed.input, bound };
}

/** Once a write has begun it runs to its end, and reports, whatever happens to the turn or the worker. */
async function runOnce(
  execute: () => Promise<Execution>,
  controller: AbortController,
  activity: Context,
): Promise<Execution> {
  const { client, cancellationSignal, info } = activity;
  try {
    // A worker that was frozen can wake up holding an attempt that has already timed out.
    await client.activity.heartbeat(info.taskToken);
  } catch (error) {
    const result = createNotStarted('Temporal did not confirm that the attempt was still open.', true);
    // The workflow has an unknown outcome by now, which this result resolves.
    if (error instanceof ActivityNotFoundError) return { ended: 'answered', result };
    if (cancellationSignal.aborted) throw createInterruptionError(activity);
    return { ended: 'retry', result };
  }
  if (cancellationSignal.aborted) throw createInterruptionError(activity);
  cancellationSignal.addEventListener('abort', () => {
    void shouldAbortWrite(activity).then((abort) => abort && controller.abort(cancellationSignal.reason));
  });
  return execute();
}

/** Only the cancellation, termination or deletion of the whole workflow aborts a write. */
async function shouldAbortWrite(activity: Context): Promise<boolean> {
  const { client } = activity;
  const { workflowId, runId } = getWorkflowExecution(activity);
  try {
    const { status, raw } = await client.withAbortSignal(AbortSignal.timeout(5_000), () =>
      client.workflow.getHandle(workflowId, runId).describe(),
    );
    return status.name === 'TERMINATED' || raw.workflowExtendedInfo?.cancelRequested === true;
  } catch (error) {
    return error instanceof WorkflowNotFoundError;
  }
}

async function runInterruptibly(
  execute: () => Promise<Execution>,
  controller: AbortController,
  activity: Context,
  { isReplaceable }: ToolTask,
): Promise<Execution> {
  const { cancellationSignal, info } = activity;
  // The `quick` tool of an ordinary agent is not scheduled again, and takes milliseconds.
  const interrupts = (): boolean =>
    cancellationSignal.aborted &&
    !(info.isLocal && !isReplaceable && activity.cancellationDetails?.workerShutdown);
  if (interrupts()) throw createInterruptionError(activity);
  return new Promise((resolve, reject) => {
    cancellationSignal.addEventListener('abort', () => {
      if (!interrupts()) return;
      reject(createInterruptionError(activity));
      controller.abort(cancellationSignal.reason);
    });
    execute().then(resolve, reject);
  });
}

function createAttemptFailure(type: string, result: ToolFailure): Error {
  return createFailure({ type, message: result.error.message, details: [result] });
}
