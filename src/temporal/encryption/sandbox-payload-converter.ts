// Runs only in the workflow sandbox.
import type { Payload, PayloadConverter } from '@temporalio/common';
import { EncryptionKeyError } from '../../core/encryption';
import { UNREADABLE } from '../../core/json';
import { payloadConverter as strictConverter } from './payload-converter';

/**
 * A converter that throws fails the workflow task, so one signal that is not JSON would block its
 * conversation permanently. A missing key still throws: the task succeeds once the key is added.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => strictConverter.toPayload(value),
  fromPayload<Value>(payload: Payload): Value {
    try {
      return strictConverter.fromPayload(payload);
    } catch (error) {
      if (error instanceof EncryptionKeyError) throw error;
      return { [UNREADABLE]: true } as Value;
    }
  },
};
