import { WorkflowNotFoundError, type WorkflowClientInterceptor } from '@temporalio/client';
import { randomUUID } from 'node:crypto';
import type { Commands } from '../core/wire';
import { createConversationClosedError, isDroppedUpdate, isUnacceptedUpdate } from '../temporal/errors';
import { retry } from '../temporal/retry';
import { isWorkflowClosed } from './conversation-info';
import { warnIfStalled } from './stall-warning';
import type { ClientTransport } from './transport';

const MAX_UPDATE_RETRIES = 5;
const RETRY_DELAY_STEP_MS = 100;

/** Calls `send` again if Temporal drops the update, as it does in a race with a query or with the end of a run. */
export function sendUpdate<Result>(
  transport: ClientTransport,
  conversationId: string,
  send: () => Promise<Result>,
): Promise<Result> {
  const getDelayMs = async (error: unknown, retryCount: number): Promise<number | undefined> => {
    // Temporal also reports "not found" for a run that closed before or during the update.
    const isNotFound = error instanceof WorkflowNotFoundError;
    if (isNotFound && isWorkflowClosed(await transport.describeWorkflow(conversationId)))
      throw createConversationClosedError(conversationId);
    const isRetryable = isNotFound || isDroppedUpdate(error) || isUnacceptedUpdate(error);
    return isRetryable && retryCount < MAX_UPDATE_RETRIES ? RETRY_DELAY_STEP_MS * retryCount : undefined;
  };
  const result = transport.call(conversationId, () => retry(send, { getDelayMs }));
  return warnIfStalled(transport, conversationId, result);
}

const rejectedUpdateArgs = new WeakSet<unknown[]>();

/**
 * Temporal returns a handle for an update that its validator rejected, as it does for an accepted one.
 * Only an interceptor can distinguish them without waiting for the result.
 */
export const rejectedUpdateInterceptor: WorkflowClientInterceptor = {
  async startUpdate(input, next) {
    const output = await next(input);
    if (output.outcome?.failure) rejectedUpdateArgs.add(input.args);
    return output;
  },
  async startUpdateWithStart(input, next) {
    const output = await next(input);
    if (output.updateOutcome?.failure) rejectedUpdateArgs.add(input.updateArgs);
    return output;
  },
};

/** `args` must be the same array instance that the update was started with. */
export function isUpdateRejected(args: unknown[]): boolean {
  return rejectedUpdateArgs.has(args);
}

/** Sends the update `name`, and waits for its result. */
export async function executeCommand<Name extends Exclude<keyof Commands, 'send' | 'retry'>>(
  transport: ClientTransport,
  id: string,
  name: Name,
  ...input: Parameters<Commands[Name]>
): Promise<ReturnType<Commands[Name]>> {
  await (input.length > 0 ? transport.checkWorkerForWrite() : transport.requireWorker());
  // A run applies one `updateId` once, however often it is resent.
  const options = { args: input as unknown as [unknown], updateId: randomUUID() };
  const update = sendUpdate(transport, id, () =>
    transport.temporal.workflow.getHandle(id).executeUpdate(name, options),
  );
  return (await update.finally(() => transport.watchers.triggerPoll(id))) as ReturnType<Commands[Name]>;
}
