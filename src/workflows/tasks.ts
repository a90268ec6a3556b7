import {
  ActivityFailure,
  ApplicationFailure,
  scheduleActivity,
  sleep,
  TimeoutFailure,
  workflowInfo,
  type ActivityOptions,
  type LocalActivityOptions,
} from '@temporalio/workflow';
import type { AttemptPolicy } from '../core/definition';
import { KEY_FAILURE } from '../core/encryption';
import { isUnreadable, type JsonObject } from '../core/json';
import { getFairnessKey } from '../core/owner';
import { SUMMARY_MEMO } from '../core/status';
import {
  LOCAL_DECLINED,
  WORKER_SHUTDOWN,
  HEARTBEAT_TIMEOUT_MS,
  type TaskInput,
  type TaskKind,
  type TaskOutput,
} from '../core/tasks';
import type { TurnError } from '../core/turn-result';
import { applyRetryDefaults } from './backoff';

const MAX_RESCHEDULES = 20;
/** The failure types after which a task waits and is scheduled again. 100 waits take about eight hours. */
const WAIT_POLICIES = new Map<unknown, { maxWaits: number; summary: string }>([
  // If no worker has the key, the workflow task cannot run either, and no wait counts.
  [KEY_FAILURE, { maxWaits: 100, summary: 'Waiting for a worker that has the key' }],
  ['blob_store_unavailable', { maxWaits: 100, summary: 'Waiting for the blob store' }],
  // In a rolling deploy, another worker may have the setting.
  ['blob_store_misconfigured', { maxWaits: 5, summary: 'Waiting for a worker that has the blob store' }],
]);
const MAX_WAIT_MS = 300_000;

/** Retries are bounded by attempts alone: a total deadline would also run while no worker is up. */
export function toActivityOptions({ timeoutMs, retry }: AttemptPolicy, graceMs = 0): LocalActivityOptions {
  return { startToCloseTimeout: timeoutMs + graceMs, retry: applyRetryDefaults(retry) };
}

/** Schedules the task again, and calls `onReschedule`, if a worker's shutdown interrupts it. */
export async function runTask<Kind extends TaskKind>(
  name: string,
  kind: Kind,
  input: TaskInput<Kind>,
  options: ActivityOptions,
  onReschedule?: () => void,
): Promise<TaskOutput<Kind>> {
  const waitCounts = new Map<unknown, number>();
  for (let rescheduleCount = 0; ;) {
    try {
      const output = await scheduleActivity<TaskOutput<Kind>>(name, [{ kind, ...input }], {
        heartbeatTimeout: HEARTBEAT_TIMEOUT_MS,
        ...getFairnessOptions(),
        ...options,
      });
      checkDecoded(output);
      return output;
    } catch (error) {
      const type = getApplicationFailure(error)?.type;
      const [policy, waitCount] = [WAIT_POLICIES.get(type), waitCounts.get(type) ?? 0];
      if (policy && waitCount < policy.maxWaits) {
        waitCounts.set(type, waitCount + 1);
        await sleep(Math.min(250 * 2 ** waitCount, MAX_WAIT_MS), { summary: policy.summary });
      } else if (type === WORKER_SHUTDOWN && rescheduleCount++ < MAX_RESCHEDULES) onReschedule?.();
      else throw error;
    }
  }
}

/** Whether `error` of a local activity means that `runTask` must run the task as an ordinary one. */
export function requiresOrdinaryActivity(error: unknown): boolean {
  const type = getApplicationFailure(error)?.type;
  return type === LOCAL_DECLINED || type === WORKER_SHUTDOWN || WAIT_POLICIES.has(type);
}

/** For a payload that another worker wrote. The plain error fails the workflow task until a worker can decode it. */
export function checkDecoded(value: unknown): void {
  if (isUnreadable(value))
    throw new Error('This worker cannot decode a payload. Give every worker the same payloadCodecs.');
}

/** Activities inherit the workflow's priority, but a raw start may have named no fairness key. */
function getFairnessOptions(): Pick<ActivityOptions, 'priority'> {
  const { priority, memo } = workflowInfo();
  const fairnessKey = priority?.fairnessKey
    ? undefined
    : getFairnessKey(memo?.[SUMMARY_MEMO] as JsonObject | undefined);
  return fairnessKey ? { priority: { ...priority, fairnessKey } } : {};
}

export function getApplicationFailure(error: unknown): ApplicationFailure | undefined {
  const cause = getCause(error);
  return cause instanceof ApplicationFailure ? cause : undefined;
}

export function describeFailure(error: unknown): TurnError {
  const cause = getCause(error);
  if (cause instanceof TimeoutFailure) {
    return cause.timeoutType === 'HEARTBEAT'
      ? { code: 'worker_lost', message: 'The worker running it stopped responding.' }
      : { code: 'timeout', message: 'It did not finish within its timeout.' };
  }
  return { code: getApplicationFailure(error)?.type ?? 'internal', message: (cause as Error).message };
}

function getCause(error: unknown): unknown {
  return error instanceof ActivityFailure ? error.cause : error;
}
