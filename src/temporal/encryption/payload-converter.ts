// Also runs in the workflow sandbox.
import { DefaultPayloadConverter, type Payload } from '@temporalio/common';
import { ENCRYPTED, EncryptionKeyError, KEY_ID_FIELD } from '../../core/encryption';

/** Temporal's default converter, but a payload that is still encrypted throws `EncryptionKeyError`. */
export const payloadConverter = new DefaultPayloadConverter();
payloadConverter.converterByEncoding.set(ENCRYPTED, {
  encodingType: ENCRYPTED,
  toPayload: () => undefined,
  fromPayload: throwKeyError,
});

export function getKeyId({ metadata }: Payload): string {
  return new TextDecoder().decode(metadata?.[KEY_ID_FIELD]);
}

export function throwKeyError(payload: Payload): never {
  throw new EncryptionKeyError(getKeyId(payload));
}
