import { PerdureError } from '../core/errors';
import { getSafeMessage } from '../core/redaction';

/**
 * Bytes by key. A key is a path of lowercase components, and a prefix ends with a slash. Every method
 * rejects only with `blob_store_unavailable` or `blob_store_misconfigured`.
 */
export interface ObjectStore extends Disposable {
  readonly url: string;
  /** Atomic and durable. Does nothing if `key` exists. */
  createObject(key: string, bytes: Uint8Array): Promise<void>;
  /** Returns `undefined` only if the store reports that `key` does not exist. */
  readObject(key: string): Promise<Uint8Array | undefined>;
  /** For a `prefix` that has no nested prefix. */
  listKeys(prefix: string): Promise<string[]>;
  deleteObject(key: string): Promise<void>;
  deletePrefix(prefix: string): Promise<void>;
}

export function createUnavailableError(url: string, cause: unknown): PerdureError {
  const message = `The blob store "${url}" (PERDURE_BLOB_URL) is unavailable: ${getSafeMessage(cause)}. Try again when it is reachable.`;
  return new PerdureError('blob_store_unavailable', message, { cause });
}
