// Gives a pending call its result, by its id or by its callback token.
import { isPerdureError, PerdureError } from '../core/errors';
import type { Completion, CompletionReceipt } from '../core/pending-calls';
import { redactJson } from '../core/redaction';
import { parseComplete } from '../core/validate';
import type { CompleteInput } from '../core/wire';
import { CALLBACK_TOKEN_PATTERN, readCallbackTarget } from '../storage/callbacks';
import { retry } from '../temporal/retry';
import type { ClientTransport } from './transport';
import { executeCommand } from './updates';

/** A tool can give out its token a moment before the token's target is stored. */
const TOKEN_RETRY_DELAYS_MS = [50, 200, 750];

export async function completeCall(
  transport: ClientTransport,
  conversationId: string,
  input: CompleteInput,
): Promise<CompletionReceipt> {
  try {
    return await executeCommand(transport, conversationId, 'complete', input);
  } catch (error) {
    if (!isPerdureError(error) || error.code !== 'closed') throw error;
    const reader = transport.createLogReader(conversationId);
    const outcome = await transport.call(conversationId, () => reader.query('callEnding', { id: input.id }));
    if (outcome === 'completed') return { duplicate: true };
    throw new PerdureError(
      'call_not_pending',
      `Call "${input.id}" is not pending: its conversation has ended.`,
    );
  }
}

export async function completeCallback(
  transport: ClientTransport,
  token: string,
  completion: Completion,
): Promise<CompletionReceipt> {
  const input = parseComplete({ ...completion, id: 'unknown' });
  const createTokenError = (): PerdureError =>
    new PerdureError(
      'not_found',
      'No call has this callback token. Pass the callbackToken that the tool got, unchanged.',
    );
  if (typeof token !== 'string' || !CALLBACK_TOKEN_PATTERN.test(token)) throw createTokenError();
  const { blobStore } = transport;
  const { conversationId, id } = await transport.call('', () =>
    retry(() => readCallbackTarget(blobStore, token), {
      getDelayMs(error, retryCount) {
        if (!blobStore.isNotFoundError(error)) return undefined;
        if (retryCount === TOKEN_RETRY_DELAYS_MS.length) throw createTokenError();
        return TOKEN_RETRY_DELAYS_MS[retryCount];
      },
    }),
  );
  try {
    // The sender may echo the token, which must reach neither history nor the model.
    return await completeCall(transport, conversationId, { ...redactJson(input, { secrets: [token] }), id });
  } catch (error) {
    // These messages name the conversation, which the token's holder must not learn.
    if (!isPerdureError(error) || !error.message.includes(`"${conversationId}"`)) throw error;
    if (error.code === 'not_found') throw createTokenError();
    throw new PerdureError(error.code, error.message.replaceAll(`"${conversationId}"`, 'of this callback'));
  }
}
