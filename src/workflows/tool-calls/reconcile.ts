import { TemporalFailure } from '@temporalio/workflow';
import type { KnownOutcome } from '../../core/outcomes';
import type { Conversation } from '../conversation';
import type { ToolCall } from '../state';
import { runTask, toActivityOptions } from '../tasks';
import { getCallEnding } from './completions';
import { createToolTask, TIMEOUT_GRACE_MS } from './executors/tool-task';
import type { Attempt } from './outcome';
import { toUnknownOutcome, watchForLateResult } from './unknown-outcomes';

/** `reconcile` is a read, so it is retried even if its tool allows one attempt. */
const MIN_ATTEMPTS = 5;

/** For `attempts` whose outcome is unknown: adds what the call's late result or its `reconcile` establishes. */
export async function resolveAttempts(
  conversation: Conversation,
  call: ToolCall,
  attempts: Attempt[],
): Promise<Attempt[]> {
  const { state, lateResolutions } = conversation;
  const { key, action } = call.plan;
  const reconciled = lateResolutions.has(key) ? undefined : await reconcileCall(conversation, call);
  // After a stop, an `idempotent` tool runs until its next heartbeat, and a deferred call's work goes on.
  const mayBeRunning = attempts.at(-1)?.type === 'cancelled' || getCallEnding(state, key) === 'withdrawn';
  const isPremature = reconciled?.status === 'not_applied' && mayBeRunning;
  // A late result comes from the call itself, so it overrides `reconcile`.
  const outcome =
    (lateResolutions.get(key) as KnownOutcome | undefined) ?? (isPremature ? undefined : reconciled);
  if (!outcome) return attempts;
  if (outcome.status !== 'applied') watchForLateResult(state, action!, toUnknownOutcome(call));
  return [...attempts, { type: 'resolved', outcome }];
}

/** Runs the tool's `reconcile`. A `stop` does not cancel it. Returns undefined if the outcome stays unknown. */
async function reconcileCall(conversation: Conversation, call: ToolCall): Promise<KnownOutcome | undefined> {
  const { timeoutMs, retry } = call.plan;
  const maximumAttempts = Math.max(MIN_ATTEMPTS, retry.maximumAttempts);
  try {
    const outcome = await runTask(`${call.tool}.reconcile`, 'reconcile', createToolTask(conversation, call), {
      ...toActivityOptions({ timeoutMs, retry: { ...retry, maximumAttempts } }, TIMEOUT_GRACE_MS),
      summary: 'Check whether the call had its effect',
    });
    return outcome.status === 'unknown' ? undefined : outcome;
  } catch (error) {
    if (!(error instanceof TemporalFailure)) throw error;
    return undefined;
  }
}
