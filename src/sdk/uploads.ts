// Stores a message's files before the message, and removes them if the message is rejected.
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { isBlobStoreOutage, isPerdureError } from '../core/errors';
import type { TurnResult } from '../core/turn-result';
import type { Upload } from '../storage/files';
import { toConversationInfo } from './conversation-info';
import { retryTransientErrors } from './outage-retry';
import type { ClientTransport } from './transport';

export async function submitWithFiles<Result>(
  transport: ClientTransport,
  conversationId: string,
  upload: Upload,
  submit: () => Promise<Result>,
): Promise<Result> {
  let isSubmitted = false;
  try {
    const store = (): Promise<void> => upload.store(transport.blobStore);
    await retryTransientErrors(transport, conversationId, store, undefined, isBlobStoreOutage);
    isSubmitted = true;
    return await submit();
  } catch (error) {
    if (!isSubmitted || isRejection(error)) await upload.release();
    throw error;
  }
}

/** The workflow rejects a start, as for an unknown agent, only after Temporal has accepted it. Returns `result`. */
export async function removeFilesIfStartRejected(
  transport: ClientTransport,
  conversationId: string,
  upload: Upload | undefined,
  result: TurnResult | undefined,
): Promise<TurnResult | undefined> {
  if (!upload?.references || result?.status !== 'failed') return result;
  const description = await transport.describeWorkflow(conversationId).catch(() => undefined);
  if (description && toConversationInfo(description).rejected) await upload.release();
  return result;
}

/** After a timeout or a lost connection, the message may still have been accepted. */
function isRejection(error: unknown): boolean {
  if (error instanceof WorkflowExecutionAlreadyStartedError) return true;
  return isPerdureError(error) && !['no_worker', 'server_unreachable', 'encryption_key'].includes(error.code);
}
