// Decides which tasks of a `quick` agent run as local activities, and falls back to ordinary ones.
import { CancellationScope, sleep, type ActivityOptions } from '@temporalio/workflow';
import { countJsonBytes } from '../core/limits';
import type { ModelTask, StepOutcome } from '../core/tasks';
import { getRemainingBudget } from './budget';
import type { Conversation } from './conversation';
import { runLocalTask } from './local-task';
import type { ToolCall, Turn } from './state';
import { getApplicationFailure, requiresOrdinaryActivity, runTask } from './tasks';

/** Local results are commands, and one workflow task holds 4 MB. Past this, a model call is an ordinary activity. */
const MAX_UNRECORDED_BYTES = 750_000;
/** Later commands repeat a reply's text or arguments, so a larger reply ends its workflow task. */
const MAX_LOCAL_REPLY_BYTES = 250_000;
/** Also bounds the number of markers in a workflow task. */
const MARKER_OVERHEAD_BYTES = 400;
/** The server fails a workflow task that heartbeats for 30 minutes. */
const MAX_LOCAL_TIMEOUT_MS = 25 * 60_000;
/** A longer backoff is a timer, so that it holds no workflow task open. */
export const LOCAL_RETRY_THRESHOLD_MS = 1_000;

/**
 * While a local activity runs, no query is answered and no timer starts or fires. A stream's readers
 * need queries, and a time budget needs its timer.
 */
function isQuickTurn({ state, settings }: Conversation, turn: Turn): boolean {
  return settings.quick === true && !turn.stream && getRemainingBudget(state, turn).timeMs === undefined;
}

export function isLocalModelCall(conversation: Conversation, turn: Turn, timeoutMs: number): boolean {
  return (
    isQuickTurn(conversation, turn) &&
    timeoutMs <= MAX_LOCAL_TIMEOUT_MS &&
    conversation.unrecordedBytes <= MAX_UNRECORDED_BYTES
  );
}

/** A call with a `gate` is ordinary, so that its approval is recorded before it runs. */
export function isLocalToolCall(conversation: Conversation, turn: Turn, { plan }: ToolCall): boolean {
  const { quick, effect, concurrency, gate, timeoutMs } = plan;
  const isEligible = effect === 'read' && !concurrency && !gate && timeoutMs <= MAX_LOCAL_TIMEOUT_MS;
  return quick ?? (isEligible && isQuickTurn(conversation, turn));
}

/** Adds the marker of `result` to `unrecordedBytes`, and returns its size. */
export function countLocalResult(conversation: Conversation, result: unknown): number {
  const bytes = conversation.state.settings?.quick ? countJsonBytes(result) + MARKER_OVERHEAD_BYTES : 0;
  conversation.unrecordedBytes += bytes;
  return bytes;
}

/** Runs `task` as a local activity, or as an ordinary one if the worker declines it. */
export async function runLocalModelTask(
  conversation: Conversation,
  name: string,
  task: ModelTask,
  options: ActivityOptions,
): Promise<StepOutcome> {
  const localTask = { ...task, context: conversation.state.context };
  let outcome: StepOutcome;
  try {
    outcome = await runLocalTask(name, 'model', localTask, {
      ...options,
      localRetryThreshold: LOCAL_RETRY_THRESHOLD_MS,
    });
  } catch (error) {
    if (!requiresOrdinaryActivity(error)) throw error;
    conversation.log.resetLocalOffer();
    const failedAttemptCount = Number(getApplicationFailure(error)?.details?.[0] ?? 0);
    const maximumAttempts = Math.max(1, (options.retry?.maximumAttempts ?? 1) - failedAttemptCount);
    conversation.unrecordedBytes = 0;
    return runTask(name, 'model', task, { ...options, retry: { ...options.retry, maximumAttempts } });
  }
  if (countLocalResult(conversation, outcome) > MAX_LOCAL_REPLY_BYTES) {
    await CancellationScope.nonCancellable(() => sleep(1, { summary: 'Recording a large reply' }));
    conversation.unrecordedBytes = 0;
  }
  return outcome;
}
