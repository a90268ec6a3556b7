// Also runs in the workflow sandbox.
import {
  ApplicationFailure,
  DefaultFailureConverter,
  defaultFailureConverter,
  type FailureConverter,
} from '@temporalio/common';
import { EncryptionKeyError, KEY_FAILURE, findUnusableKeyId } from '../../core/encryption';
import { OVERTAKEN_QUERY } from '../../core/queries';

const encodingConverter = new DefaultFailureConverter({ encodeCommonAttributes: true });

/**
 * Moves messages and stacks into a payload, which the codec then encrypts. An `EncryptionKeyError` stays
 * in plaintext: if a worker with wrong keys encrypted it, no other worker could replay the history.
 */
export const failureConverter: FailureConverter = {
  failureToError: (...args) => encodingConverter.failureToError(...args),
  errorToFailure(error, ...rest) {
    // An error that fails a workflow task comes from the sandbox, so `instanceof` does not match it.
    const { type = KEY_FAILURE, message } = Object(error) as Partial<ApplicationFailure>;
    // A constant, which clients must be able to read in a failed query.
    if (message === OVERTAKEN_QUERY) return { message };
    const keyId = type === KEY_FAILURE && findUnusableKeyId(message);
    if (!keyId) return encodingConverter.errorToFailure(error, ...rest);
    const redacted = ApplicationFailure.retryable(
      new EncryptionKeyError(keyId, 'A worker').message,
      KEY_FAILURE,
    );
    return defaultFailureConverter.errorToFailure(Object.assign(redacted, { stack: '' }), ...rest);
  },
};
