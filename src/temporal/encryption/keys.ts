import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import { KEY_ID } from '../../core/encryption';
import { PerdureError } from '../../core/errors';

export interface EncryptionKey {
  id: string;
  secret: KeyObject;
}

const BASE64_OF_32_BYTES = /^[\w+/-]{43}=?$/;

/** Parses comma-separated `id:base64`. Errors do not quote `text`: any part of an entry may be a key. */
export function parseKeys(text: string): EncryptionKey[] {
  const entries = text.trim().replace(/,$/, '').split(',');
  const ids = new Set<string>();
  return entries.map((entry, index) => {
    const [id = '', secret = '', ...rest] = entry.split(':').map((part) => part.trim());
    const createEntryError = (problem: string): PerdureError =>
      new PerdureError(
        'invalid_settings',
        `Entry ${index + 1} of PERDURE_ENCRYPTION_KEYS ${problem}. Give comma-separated id:base64, with each key from "openssl rand -base64 32".`,
      );
    if (!KEY_ID.test(id)) throw createEntryError('needs an id of 1 to 32 letters, digits, ".", "_" or "-"');
    if (!BASE64_OF_32_BYTES.test(secret) || rest.length > 0)
      throw createEntryError('needs a key of 32 bytes in base64');
    if (ids.has(id)) throw createEntryError('repeats an id');
    ids.add(id);
    return { id, secret: createSecretKey(Buffer.from(secret, 'base64')) };
  });
}

/** HMAC-SHA256 of `text`, under a subkey derived for `purpose`. */
export function computeKeyedDigest(
  { secret }: EncryptionKey,
  purpose: 'file-id' | 'check',
  text: string,
): string {
  const subkey = createHmac('sha256', secret).update(`perdure/${purpose}`).digest();
  return createHmac('sha256', subkey).update(text).digest('hex');
}
