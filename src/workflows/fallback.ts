import type { ActivityOptions } from '@temporalio/workflow';
import {
  FALLBACK_ERROR_KINDS,
  type ModelTask,
  type OutageDetails,
  type TaskInput,
  type TaskOutput,
  type WindowTask,
} from '../core/tasks';
import { getSharedBudgets } from './budget';
import type { Conversation } from './conversation';
import { toCodeSpan } from './markdown';
import { OutageError } from './model-retry';
import { hasModelRetries } from './patches';
import { isLocalModelCall, runLocalModelTask } from './quick';
import { getTraceContext } from './report';
import type { ModelFailure, Turn } from './state';
import { getApplicationFailure, runTask, toActivityOptions } from './tasks';

/** The activity enforces the model's timeout, after it has read the transcript and waited for capacity. */
const TIMEOUT_GRACE_MS = 60_000;
/** A call under a limit may wait for any time. Heartbeats still detect a lost worker. */
const LIMITED_CALL_GRACE_MS = 365 * 24 * 3_600_000;
const MAX_RECORDED_FALLBACKS = 10;

/**
 * Runs a task on the turn's current model, and moves to the next model if that one is unavailable.
 * If every model fails and one has an outage, this throws an `OutageError`. Otherwise the first model
 * whose error is transient is retried by its retry policy.
 */
export async function runWithFallback<Kind extends 'model' | 'compact'>(
  conversation: Conversation,
  turn: Turn,
  kind: Kind,
  summary: string,
  input: Omit<TaskInput<Kind>, keyof WindowTask>,
): Promise<TaskOutput<Kind>> {
  const { state, settings, log } = conversation;
  const runOnModel = (index: number, hasFallback?: true): Promise<TaskOutput<Kind>> => {
    const model = settings.models[index]!;
    const sharedBudgets = getSharedBudgets(state);
    const mayWait = sharedBudgets !== undefined || model.hasLimits;
    const graceMs = mayWait ? LIMITED_CALL_GRACE_MS : TIMEOUT_GRACE_MS;
    const cause = turn.fallbacks?.findLast((fallback) => fallback.model !== model.name);
    const isLocal = kind === 'model' && !mayWait && isLocalModelCall(conversation, turn, model.timeoutMs);
    const task: WindowTask = {
      ...conversation.getAgentTask(),
      turn: getTraceContext(state),
      model: index,
      hasFallback,
      outageCount: turn.retry?.attempt ?? 0,
      window: log.prefetchLogRange(isLocal),
      prompt: { hash: settings.promptHash, at: state.promptAt },
      reasoningFrom: state.reasoningFrom,
      sharedBudgets,
    };
    const maximumAttempts = Math.max(
      1,
      turn.retry?.models[index]?.remainingAttempts ?? model.retry.maximumAttempts,
    );
    turn.modelIndex = index;
    const options: ActivityOptions = {
      ...toActivityOptions({ ...model, retry: { ...model.retry, maximumAttempts } }, graceMs),
      cancellationType: 'TRY_CANCEL',
      summary:
        cause && index > 0 ? `${summary}, after ${toCodeSpan(`${cause.model}: ${cause.code}`)}` : summary,
    };
    const taskInput = { ...task, ...input } as TaskInput<Kind>;
    if (isLocal)
      return runLocalModelTask(conversation, model.id, taskInput as ModelTask, options) as Promise<
        TaskOutput<Kind>
      >;
    // The activity is scheduled by the same workflow task that records the earlier local results.
    conversation.unrecordedBytes = 0;
    return runTask(model.id, kind, taskInput, options);
  };

  const modelCount = settings.models.length;
  const firstIndex = turn.modelIndex ?? 0;
  const failures: ModelFailure[] = [];
  let retryIndex: number | undefined;
  for (let offset = 0; modelCount > 1 && offset < modelCount; offset++) {
    const index = (firstIndex + offset) % modelCount;
    const { remainingAttempts = 1, notBefore = 0, failure: earlier } = turn.retry?.models[index] ?? {};
    if (remainingAttempts <= 0) continue;
    if (earlier?.outage && notBefore > Date.now()) {
      // Its `Retry-After` has not passed, so its outage continues without a request.
      const outage = {
        ...earlier.outage,
        countedAttempts: 0,
        elapsedMs: 0,
        retryAfterMs: notBefore - Date.now(),
      };
      failures.push({ ...earlier, outage });
      continue;
    }
    try {
      return await runOnModel(index, true);
    } catch (error) {
      const failure = toModelFailure(error, index);
      if (!failure) throw error;
      failures.push(failure);
      if (FALLBACK_ERROR_KINDS[failure.code] === 'transient') retryIndex ??= index;
      const fallback = { model: settings.models[index]!.name, code: failure.code, message: failure.message };
      turn.fallbacks = [...(turn.fallbacks ?? []), fallback].slice(-MAX_RECORDED_FALLBACKS);
    }
  }
  if (failures.some(({ outage }) => outage) && hasModelRetries()) {
    // The next pass starts where this one did, with the preferred model.
    turn.modelIndex = firstIndex;
    throw new OutageError(failures);
  }

  const index = retryIndex ?? (modelCount > 1 ? firstIndex : 0);
  try {
    return await runOnModel(index);
  } catch (error) {
    const failure = toModelFailure(error, index);
    throw failure?.outage && hasModelRetries() ? new OutageError([...failures, failure]) : error;
  }
}

/** Returns undefined for an error that another model would not avoid. */
function toModelFailure(error: unknown, modelIndex: number): ModelFailure | undefined {
  const { type: code, message = '', details } = getApplicationFailure(error) ?? {};
  if (!code || !FALLBACK_ERROR_KINDS[code]) return undefined;
  return { modelIndex, code, message, outage: details?.[0] as OutageDetails | undefined };
}
