// Runs only in the workflow sandbox.
import { defaultFailureConverter, type FailureConverter } from '@temporalio/common';
import { failureConverter as encodingConverter } from './failure-converter';

/** Defined by the worker: see `FailureEncodingHandshake`. If it is missing, failures are encoded. */
const { perdureShouldEncodeFailures } = globalThis as { perdureShouldEncodeFailures?: () => boolean };

export const failureConverter: FailureConverter =
  perdureShouldEncodeFailures?.() === false ? defaultFailureConverter : encodingConverter;
