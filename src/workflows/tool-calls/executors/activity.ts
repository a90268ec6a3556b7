import { WRITE_HEARTBEAT_TIMEOUT_MS, type ToolTask } from '../../../core/tasks';
import { createToolFailure } from '../../../core/tool-result';
import type { Conversation } from '../../conversation';
import { hasEffectGuard } from '../../patches';
import type { ToolCall } from '../../state';
import { runTask } from '../../tasks';
import type { Attempt } from '../outcome';
import { repeatAttempts } from './repeat-attempts';
import { createToolOptions, createToolTask, toFailedAttempt } from './tool-task';

/** Runs a call as ordinary activities, and returns the attempts that the workflow observed. */
export async function executeActivity(conversation: Conversation, call: ToolCall): Promise<Attempt[]> {
  const task = createToolTask(conversation, call);
  if (call.plan.effect !== 'read') return await conversation.turnScope.run(() => runEachAttempt(call, task));
  try {
    const options = { ...createToolOptions(call), cancellationType: 'TRY_CANCEL' } as const;
    const result = await conversation.turnScope.run(() => runTask(call.tool, 'tool', task, options));
    return [{ type: 'returned', result }];
  } catch (error) {
    return [toFailedAttempt(error)];
  }
}

async function runEachAttempt(call: ToolCall, task: ToolTask): Promise<Attempt[]> {
  const isWrite = call.plan.effect === 'write';
  const options = {
    ...createToolOptions(call),
    retry: { maximumAttempts: 1 },
    ...(isWrite
      ? ({
          cancellationType: 'WAIT_CANCELLATION_COMPLETED',
          heartbeatTimeout: WRITE_HEARTBEAT_TIMEOUT_MS,
        } as const)
      : ({ cancellationType: 'TRY_CANCEL' } as const)),
  };
  const interruptions: Attempt[] = [];
  // A shutdown interrupts a running `idempotent` tool, and a write only before it starts.
  const onReschedule = (): void => {
    if (isWrite || !hasEffectGuard()) return;
    interruptions.push({
      type: 'crashed',
      result: createToolFailure('worker_lost', 'The worker running it shut down.', true),
    });
  };
  const runAttempt = (earlierAttemptCount: number): Promise<Attempt> =>
    runTask(
      task.tool,
      'tool',
      { ...task, earlierAttempts: earlierAttemptCount || undefined },
      options,
      onReschedule,
    ).then((result): Attempt => ({ type: 'returned', result }), toFailedAttempt);
  // Release 0.1.0 left the retries of an `idempotent` tool to Temporal.
  const attempts = await repeatAttempts(call, runAttempt, () => isWrite || hasEffectGuard());
  return [...interruptions, ...attempts];
}
