import { EncryptionKeyError } from '../../core/encryption';
import type { EncryptionCodec } from './codec';

// A worker's identity lists its keys, so that a client detects a mismatch before it stores anything.
const KEY_LABELS_PREFIX = ' perdure-keys=';

export function appendKeyLabels(identity: string, { labels }: EncryptionCodec): string {
  return identity + KEY_LABELS_PREFIX + labels.join();
}

/** Returns an error if the client's `codec` and the worker with `identity` lack each other's encryption key. */
export function findKeyMismatch(
  codec: EncryptionCodec | undefined,
  identity: string,
): EncryptionKeyError | undefined {
  const clientLabels = codec?.labels ?? [];
  const workerLabels = identity.split(KEY_LABELS_PREFIX)[1]?.split(',') ?? [];
  const getLabelKeyId = (label: string): string => label.split(':')[0]!;
  if (workerLabels[0] && !clientLabels.includes(workerLabels[0]))
    return new EncryptionKeyError(getLabelKeyId(workerLabels[0]));
  if (clientLabels[0] && !workerLabels.includes(clientLabels[0]))
    return new EncryptionKeyError(getLabelKeyId(clientLabels[0]), 'A worker');
  return undefined;
}
