// The two states of a delivery. Each is a workflow type, and continues as new into the other.
import {
  ActivityFailure,
  allHandlersFinished,
  condition,
  isCancellation,
  log,
  makeContinueAsNewFunc,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { FailedHook } from '../core/approvals';
import type { RetryPolicy } from '../core/definition';
import {
  createFailedHookNotFoundError,
  FAILED_HOOK_MEMO,
  FAILED_HOOK_WORKFLOW,
  DELIVERY_TIMEOUT_MS,
  HOOK_WORKFLOW,
  type HookDelivery,
} from '../core/lifecycle-hooks';
import { toOutcomeSearchAttributes } from '../core/search-attributes';
import { truncateText } from '../core/text';
import { parseDismiss } from '../core/validate';
import type { DismissInput } from '../core/wire';
import { getBackoffMs } from './backoff';
import { setCommandHandler } from './command-handler';
import { runNotifyHook } from './notify';
import { checkDecoded, describeFailure, runTask, toActivityOptions } from './tasks';

const MAX_BACKOFF_MS = 3_600_000;
/** Lets the activity report the hook's timeout before Temporal does. */
const TIMEOUT_GRACE_MS = 10_000;
const MAX_REASON_CHARS = 500;

/** Calls the hook until it succeeds, or has no attempts left. */
export async function conversationHook(delivery: HookDelivery): Promise<void> {
  checkDecoded(delivery);
  const { call, owner, retryMs, searchable } = delivery;
  const { hook, id, conversationId, agent, turnId } = call;
  setCommandHandlers(() => false);
  const options = createActivityOptions(retryMs);
  let { data } = delivery;
  try {
    // The copy outlasts the conversation's retention.
    if ('runId' in data)
      data = await runTask('perdure.hookData', 'hookData', { conversationId, agent, ...data }, options);
    await runTask(`perdure.${hook}`, 'hook', { ...call, ...data }, options);
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    const failure: FailedHook = {
      id,
      callId: id,
      tool: hook,
      arguments: JSON.stringify({ turnId }),
      reason: truncateText(describeFailure(error).message, MAX_REASON_CHARS),
      at: new Date().toISOString(),
    };
    const record = { ...failure, conversationId, agent, ...owner };
    await makeContinueAsNewFunc<typeof conversationFailedHook>({
      workflowType: FAILED_HOOK_WORKFLOW,
      memo: { [FAILED_HOOK_MEMO]: record },
      searchAttributes: searchable && toOutcomeSearchAttributes(record),
    })({ ...delivery, data }, failure);
  }
}

/** Stays open, and so in the inbox, until it is retried or dismissed. Returns the dismissal. */
export async function conversationFailedHook(
  delivery: HookDelivery,
  failure: FailedHook,
): Promise<DismissInput> {
  checkDecoded(delivery);
  const { id, conversationId, agent } = delivery.call;
  let command: ReceivedCommand | undefined;
  setCommandHandlers(
    (commandId) => commandId === id && !command,
    (received) => (command = received),
  );
  const settled = condition(() => command !== undefined && allHandlersFinished());
  if (delivery.notifies) {
    const attention = { type: 'failed-hook', ...failure } as const;
    await Promise.race([settled, runNotifyHook({ conversationId, agent, ...delivery.owner, attention })]);
  }
  await settled;
  const { name, input } = command as ReceivedCommand;
  if (name === 'dismiss') return input;
  return makeContinueAsNewFunc<typeof conversationHook>({ workflowType: HOOK_WORKFLOW })(delivery);
}

interface ReceivedCommand {
  name: 'retry' | 'dismiss';
  input: DismissInput;
}

function setCommandHandlers(
  isFailed: (id: string) => boolean,
  onCommand?: (command: ReceivedCommand) => void,
): void {
  for (const name of ['retry', 'dismiss'] as const) {
    setCommandHandler(
      name,
      {
        description: 'For a hook whose attempts have all failed: {"id": "hook_…", "by": "…"}',
        parse: parseDismiss,
        check({ id }) {
          if (!isFailed(id)) throw createFailedHookNotFoundError(id);
        },
        apply: (input) => void onCommand?.({ name, input }),
      },
      (signal, error) => log.warn('Refused a signal', { signal, code: error.type }),
    );
  }
}

/** Converts `retryMs` to a number of attempts, so that time without a worker does not count. */
function createActivityOptions(retryMs: number): ActivityOptions {
  const retry: RetryPolicy = { maximumAttempts: 1, maximumInterval: MAX_BACKOFF_MS };
  for (let waitedMs = 0; waitedMs < retryMs; retry.maximumAttempts++)
    waitedMs += getBackoffMs(retry, retry.maximumAttempts);
  return toActivityOptions({ timeoutMs: DELIVERY_TIMEOUT_MS, retry }, TIMEOUT_GRACE_MS);
}
