import { setTimeout as delay } from 'node:timers/promises';
import type { ForkSource } from '../core/branching';
import { isPerdureError, PerdureError, type ErrorCode } from '../core/errors';
import { SUMMARY_MEMO, type ConversationSummary } from '../core/status';
import { parseStart } from '../core/validate';
import { CONVERSATION_WORKFLOW, type StartInput } from '../core/wire';
import { isWorkflowClosed } from './conversation-info';
import { createStartOptions } from './start-options';
import type { ClientTransport } from './transport';
import { waitForFinalResult } from './turn';

const FORK_MEMO = 'perdureForkOf';

/** Starts conversation `id` as a fork, and resolves when the copy is complete. The same fork is started once. */
export async function startFork(transport: ClientTransport, id: string, fork: ForkSource): Promise<void> {
  const sourceId = fork.conversationId;
  await transport.checkWorkerForWrite();
  const [source, { agent, context }] = await Promise.all([
    transport.describeWorkflow(sourceId),
    transport.call(sourceId, () => transport.createLogReader(sourceId).query('forkSnapshot')),
  ]);
  const options = createStartOptions(
    transport,
    id,
    parseStart({ agent, context, fork } satisfies StartInput),
    source.priority?.priorityKey || undefined,
  );
  const origin = JSON.stringify([sourceId, fork.beforeTurn]);
  const existing = await transport.describeWorkflow(id).catch((error: unknown) => {
    if (!isPerdureError(error) || error.code !== 'not_found') throw error;
  });
  // Nothing ran in a fork that failed to start, so its id can be reused.
  const hasFailed = existing?.status.name === 'FAILED' && existing.memo?.[FORK_MEMO] !== undefined;
  const isStarted = await transport.tryStartWorkflow(id, CONVERSATION_WORKFLOW, {
    ...options,
    taskQueue: source.taskQueue,
    memo: { ...options.memo, [FORK_MEMO]: origin },
    workflowIdReusePolicy: hasFailed ? 'ALLOW_DUPLICATE_FAILED_ONLY' : 'REJECT_DUPLICATE',
  });
  if (!isStarted && (await transport.describeWorkflow(id)).memo?.[FORK_MEMO] !== origin)
    throw new PerdureError('id_conflict', `Conversation "${id}" exists already. Give the fork another id.`);
  await waitForCopy(transport, id);
}

/** The memo leaves the state `running` once the copy is complete and the agent is prepared. */
async function waitForCopy(transport: ClientTransport, id: string): Promise<void> {
  for (let delayMs = 20; ; delayMs = Math.min(1.5 * delayMs, 1_000)) {
    const description = await transport.describeWorkflow(id);
    if (description.status.name === 'FAILED') {
      const { error } = (await waitForFinalResult(transport, id))!;
      throw new PerdureError(error!.code as ErrorCode, error!.message);
    }
    const summary = description.memo?.[SUMMARY_MEMO] as ConversationSummary;
    if (isWorkflowClosed(description) || (summary.state !== 'running' && !summary.rejected)) return;
    await delay(delayMs);
  }
}
