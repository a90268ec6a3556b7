import type { Payload, PayloadCodec } from '@temporalio/common';
import { temporal } from '@temporalio/proto';
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { ENCRYPTED, KEY_ID_FIELD } from '../../core/encryption';
import { PerdureError } from '../../core/errors';
import { computeKeyedDigest, parseKeys, type EncryptionKey } from './keys';
import { getKeyId, throwKeyError } from './payload-converter';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const ENCODING = Buffer.from(ENCRYPTED);
const PayloadMessage = temporal.api.common.v1.Payload;

export function isEncrypted({ metadata }: Payload): boolean {
  return metadata?.encoding !== undefined && ENCODING.equals(metadata.encoding);
}

/** Encrypts with the first key and decrypts with any. Decoding returns other encodings unchanged. */
export class EncryptionCodec implements PayloadCodec {
  /** `id:checksum` of each key, the encryption key first. Not secret. Distinguishes keys with the same id. */
  readonly labels: readonly string[];
  readonly #keys: EncryptionKey[];

  /** `keys` is comma-separated `id:base64`, newest first. */
  constructor(keys: string | undefined = process.env.PERDURE_ENCRYPTION_KEYS) {
    if (typeof keys !== 'string' || !keys.trim())
      throw new PerdureError('invalid_settings', 'The codec has no keys. Set PERDURE_ENCRYPTION_KEYS.');
    this.#keys = parseKeys(keys);
    this.labels = this.#keys.map((key) => `${key.id}:${computeKeyedDigest(key, 'check', '').slice(0, 8)}`);
  }

  encode(payloads: Payload[]): Promise<Payload[]> {
    return Promise.try(() => payloads.map((payload) => this.encrypt(payload)));
  }

  decode(payloads: Payload[]): Promise<Payload[]> {
    return Promise.try(() => payloads.map((payload) => this.tryDecrypt(payload) ?? throwKeyError(payload)));
  }

  /** An HMAC of `digest`. Workflow ids bypass the codec, so an unkeyed digest would confirm guessed content. */
  computeFileIdDigest(digest: string): string {
    return computeKeyedDigest(this.#keys[0]!, 'file-id', digest);
  }

  /** Returns `undefined` if the key is missing or wrong, or the authentication tag does not match. */
  tryDecrypt(payload: Payload): Payload | undefined {
    if (!isEncrypted(payload)) return payload;
    const { data } = payload;
    const keyId = getKeyId(payload);
    const key = this.#keys.find(({ id }) => id === keyId);
    if (!key || !data || data.length < NONCE_BYTES + TAG_BYTES) return undefined;
    const decipher = createDecipheriv(CIPHER, key.secret, data.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(data.subarray(-TAG_BYTES));
    const plaintext = decipher.update(data.subarray(NONCE_BYTES, -TAG_BYTES));
    try {
      decipher.final();
      return PayloadMessage.decode(plaintext);
    } catch {
      return undefined;
    }
  }

  private encrypt(payload: Payload): Payload {
    const { id, secret } = this.#keys[0]!;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, secret, nonce);
    const ciphertext = cipher.update(PayloadMessage.encode(payload).finish());
    return {
      metadata: { encoding: ENCODING, [KEY_ID_FIELD]: Buffer.from(id) },
      data: Buffer.concat([nonce, ciphertext, cipher.final(), cipher.getAuthTag()]),
    };
  }
}
