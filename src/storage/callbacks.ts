// Maps a callback token to its call. Only the token's digest is stored, and the token names nothing.
import { hash } from 'node:crypto';
import type { CallbackTarget } from '../core/pending-calls';
import type { BlobStore } from './blob-store';

export const CALLBACK_TOKEN_PATTERN = /^cb_[\w-]{43}$/;

export function createCallbackToken(nonce: string, idempotencyKey: string): string {
  return `cb_${hash('sha256', `${nonce}/${idempotencyKey}`, 'base64url')}`;
}

export function storeCallbackTarget(
  blobStore: BlobStore,
  token: string,
  target: CallbackTarget,
): Promise<void> {
  return blobStore.put(getCallbackBlobId(token), target, target.conversationId);
}

export function readCallbackTarget(blobStore: BlobStore, token: string): Promise<CallbackTarget> {
  return blobStore.get<CallbackTarget>(getCallbackBlobId(token));
}

function getCallbackBlobId(token: string): string {
  return `perdure-callback/${hash('sha256', token)}`;
}
