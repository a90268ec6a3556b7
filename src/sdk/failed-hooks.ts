// Retries or dismisses a failed hook, through its own workflow.
import { isPerdureError } from '../core/errors';
import { getHookWorkflowId, isHookId } from '../core/ids';
import { createFailedHookNotFoundError, FAILED_HOOK_WORKFLOW } from '../core/lifecycle-hooks';
import type { DismissInput } from '../core/wire';
import { ignoreNotFoundOrClosed } from './closed-outcomes';
import { isWorkflowClosed } from './conversation-info';
import type { ClientTransport } from './transport';
import { sendUpdate } from './updates';

export async function isHookFailed(
  transport: ClientTransport,
  conversationId: string,
  id: string,
): Promise<boolean> {
  if (!isHookId(id)) return false;
  const workflow = await transport
    .describeWorkflow(getHookWorkflowId(conversationId, id))
    .catch(ignoreNotFoundOrClosed);
  return workflow?.type === FAILED_HOOK_WORKFLOW && !isWorkflowClosed(workflow);
}

export async function settleFailedHook(
  transport: ClientTransport,
  conversationId: string,
  name: 'retry' | 'dismiss',
  input: DismissInput,
): Promise<void> {
  const { id } = input;
  if (!(await isHookFailed(transport, conversationId, id))) throw createFailedHookNotFoundError(id);
  await transport.checkWorkerForWrite();
  const workflowId = getHookWorkflowId(conversationId, id);
  const handle = transport.temporal.workflow.getHandle(workflowId);
  await sendUpdate(transport, workflowId, () => handle.executeUpdate(name, { args: [input] })).catch(
    (error: unknown) => {
      throw isPerdureError(error) && error.code === 'closed' ? createFailedHookNotFoundError(id) : error;
    },
  );
  transport.settledItems.add(conversationId, id);
}
