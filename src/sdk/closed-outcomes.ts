// Resolves an unknown outcome of a closed conversation, through its outcome workflow.
import { isPerdureError } from '../core/errors';
import { getOutcomeWorkflowId } from '../core/ids';
import { OUTCOME_MEMO, OUTCOME_WORKFLOW, type OutcomeRecord } from '../core/outcomes';
import type { ConversationStatus } from '../core/status';
import type { DismissInput, ResolveInput } from '../core/wire';
import { readResolution } from '../storage/outcomes';
import { isWorkflowClosed } from './conversation-info';
import type { ClientTransport } from './transport';
import { sendUpdate } from './updates';

const RESOLUTION_TIMEOUT_MS = 3_000;

/** Returns false if the conversation has no such unresolved outcome. */
export async function resolveClosedOutcome(
  transport: ClientTransport,
  conversationId: string,
  name: 'resolve' | 'dismiss',
  input: ResolveInput | DismissInput,
): Promise<boolean> {
  if (!/^[\dA-Za-z]{22}$/.test(input.id)) return false;
  const conversation = await transport.describeWorkflow(conversationId).catch(ignoreNotFoundOrClosed);
  const isOpen = conversation && !isWorkflowClosed(conversation);
  if (isOpen && !(await isOutcomeStillOpen(transport, conversationId, input.id))) return false;
  const workflowId = getOutcomeWorkflowId(conversationId, input.id);
  const isRecorded = await hasOutcomeWorkflow(transport, conversationId, input.id);
  if (!isRecorded && conversation) await startOutcomeWorkflow(transport, conversationId, input.id);
  const handle = transport.temporal.workflow.getHandle(workflowId);
  const update = sendUpdate(transport, workflowId, () => handle.executeUpdate(name, { args: [input] }));
  if (!(await update.then(() => true, ignoreNotFoundOrClosed))) return false;
  // Once the workflow has closed, the conversation's status and a retry see the resolution.
  await transport.call(conversationId, () => handle.result());
  return true;
}

export async function hasOutcomeWorkflow(
  transport: ClientTransport,
  conversationId: string,
  id: string,
): Promise<boolean> {
  return Boolean(
    await transport.describeWorkflow(getOutcomeWorkflowId(conversationId, id)).catch(ignoreNotFoundOrClosed),
  );
}

/**
 * For an outcome that the conversation does not have. Either it was just resolved, and its workflow is about to
 * complete, or it belongs to an earlier conversation with the same id.
 */
export function isOutcomeStillOpen(
  { temporal }: ClientTransport,
  conversationId: string,
  id: string,
): Promise<boolean> {
  const signal = AbortSignal.timeout(RESOLUTION_TIMEOUT_MS);
  return temporal
    .withAbortSignal(signal, () => temporal.workflow.result(getOutcomeWorkflowId(conversationId, id)))
    .then(
      () => false,
      () => signal.aborted,
    );
}

/** A closed conversation's own state lacks the resolutions that were made after it closed. */
export async function omitResolvedOutcomes(
  { temporal }: ClientTransport,
  conversationId: string,
  status: ConversationStatus,
): Promise<ConversationStatus> {
  if (status.state !== 'closed') return status;
  const resolutions = await Promise.all(
    status.unknownOutcomes.map(({ id }) =>
      readResolution(temporal, getOutcomeWorkflowId(conversationId, id)),
    ),
  );
  return { ...status, unknownOutcomes: status.unknownOutcomes.filter((_, index) => !resolutions[index]) };
}

/** A conversation that closed on release 0.1.0 started none. */
async function startOutcomeWorkflow(
  transport: ClientTransport,
  conversationId: string,
  id: string,
): Promise<void> {
  const { agent, tenant, user, unknownOutcomes } = await transport.call(conversationId, () =>
    transport.createLogReader(conversationId).query('status'),
  );
  const outcome = unknownOutcomes.find((outcome) => outcome.id === id);
  if (!outcome) return;
  const record: OutcomeRecord = { ...outcome, conversationId, agent, tenant, user };
  await transport.tryStartWorkflow(conversationId, OUTCOME_WORKFLOW, {
    workflowId: getOutcomeWorkflowId(conversationId, id),
    taskQueue: transport.options.taskQueue,
    args: [record],
    memo: { [OUTCOME_MEMO]: record },
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
  });
}

export function ignoreNotFoundOrClosed(error: unknown): undefined {
  if (isPerdureError(error) && (error.code === 'not_found' || error.code === 'closed')) return undefined;
  throw error;
}
