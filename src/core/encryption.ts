import { PerdureError } from './errors';

/** The `encoding` of an encrypted payload, and the metadata entry that names its key. */
export const ENCRYPTED = 'binary/perdure-encrypted';
export const KEY_ID_FIELD = 'encryption-key-id';
export const KEY_ID = /^[\w.-]{1,32}$/;

/** Failure type: the worker could not decrypt its task, so nothing ran. Temporal takes it from the class's name. */
export const KEY_FAILURE = 'EncryptionKeyError';

const KEY_REMEDY =
  'Add it to PERDURE_ENCRYPTION_KEYS on every worker and client, and check that no other key bears its id.';

/** Its message holds nothing but the key's id, so it may be stored in clear. */
export class EncryptionKeyError extends PerdureError {
  constructor(keyId: string, who: 'This process' | 'A worker' = 'This process') {
    super(
      'encryption_key',
      `${who} cannot decrypt with key "${KEY_ID.test(keyId) ? keyId : '?'}". ${KEY_REMEDY}`,
    );
  }
}

/** The key id in an `EncryptionKeyError` message. A failed query or task reports only the message. */
export function findUnusableKeyId(message: string | null | undefined): string | undefined {
  return /cannot decrypt with key "([\w.?-]{1,32})"\. Add it to PERDURE_/.exec(message ?? '')?.[1];
}
