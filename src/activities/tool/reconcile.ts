import type { PlannedRun } from '../../agents/planned-tool';
import type { Tool } from '../../agents/tool';
import type { TaskOutput, ToolTask, ValidatedResult } from '../../core/tasks';
import { bindAgent, type TaskContext } from '../context';
import { checkToolResult, getOutputOptions } from '../hooks/tool-hooks';
import { raceTimeout } from '../timeout';
import { parseArguments } from './arguments';
import { toOutput } from './execute-tool';
import { storeFullResult } from './paging/store-result';
import { createToolRun, findTool } from './run-tool';

type Reconciliation = TaskOutput<'reconcile'>;

export async function runReconcileTask(task: ToolTask, context: TaskContext): Promise<Reconciliation> {
  const { activity } = context;
  const bound = await bindAgent(context, task);
  const tool = await findTool(bound, task, context);
  const parsed = tool && (await parseArguments(tool, task.arguments, { fingerprint: task.fingerprint }));
  if (!parsed || 'error' in parsed) return { status: 'unknown' };
  const run = { ...createToolRun(task, bound.context, activity), signal: activity.cancellationSignal };
  const toResult = async (data: unknown): Promise<ValidatedResult> => {
    const options = getOutputOptions(bound);
    const output = await toOutput(tool, data, options);
    const hookScope = { bound, activity, tool, input: parsed.input };
    return storeFullResult(
      options.isWhole ? await checkToolResult(hookScope, output.result) : output,
      activity,
    );
  };
  return Promise.race([
    executeReconcile(tool, parsed.input, run, task.timeoutMs, toResult),
    activity.cancelled,
  ]);
}

/**
 * One attempt of the tool's `reconcile`. Throws if it does, times out, or returns no status.
 * `toResult` validates and bounds the data of an applied call.
 */
export async function executeReconcile(
  tool: Tool,
  input: unknown,
  run: PlannedRun<unknown>,
  timeoutMs: number,
  toResult = async (data: unknown): Promise<ValidatedResult> => (await toOutput(tool, data, {})).result,
): Promise<Reconciliation> {
  if (!tool.reconcile) return { status: 'unknown' };
  const controller = new AbortController();
  const signal = AbortSignal.any([run.signal, controller.signal]);
  const outcome = await raceTimeout(
    Promise.try(() => tool.reconcile!(input, { ...run, signal })),
    timeoutMs,
    () => {
      controller.abort(new DOMException(`reconcile did not finish within ${timeoutMs} ms.`, 'TimeoutError'));
      throw controller.signal.reason;
    },
  );
  const status = outcome?.status;
  if (status === 'not_applied' || status === 'unknown') return { status };
  if (status !== 'applied')
    throw new Error(
      `The reconcile of ${tool.name} must return { status }, with 'applied', 'not_applied' or 'unknown'.`,
    );
  if (outcome.data === undefined) return { status };
  const result = await toResult(outcome.data);
  // Data that fails the `output` schema or a hook is dropped, but the call is still known to be applied.
  return result.success ? { status, data: result.data } : { status, refusal: result.refusal };
}
