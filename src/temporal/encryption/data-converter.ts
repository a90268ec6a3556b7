import {
  defaultFailureConverter,
  type DataConverter,
  type LoadedDataConverter,
  type PayloadCodec,
} from '@temporalio/common';
import { EncryptionCodec } from './codec';
import { failureConverter } from './failure-converter';
import { payloadConverter } from './payload-converter';

/** If there is any codec, failure messages and stacks are encoded as payloads, so that it covers them. */
export function createDataConverter(
  userCodecs: readonly PayloadCodec[] = [],
  encryptionCodec?: EncryptionCodec,
): LoadedDataConverter {
  const payloadCodecs = encryptionCodec ? [...userCodecs, encryptionCodec] : [...userCodecs];
  return {
    payloadConverter,
    failureConverter: payloadCodecs.length > 0 ? failureConverter : defaultFailureConverter,
    payloadCodecs,
  };
}

/** For a Temporal client or worker of your own. `keys` defaults to `PERDURE_ENCRYPTION_KEYS`. */
export function encryptingDataConverter(
  keys?: string,
): Required<Pick<DataConverter, 'payloadCodecs' | 'failureConverterPath'>> {
  return {
    payloadCodecs: [new EncryptionCodec(keys)],
    failureConverterPath: require.resolve('./failure-converter'),
  };
}

/** Returns `undefined` if the client or worker has no encryption keys. */
export function findEncryptionCodec({ payloadCodecs }: LoadedDataConverter): EncryptionCodec | undefined {
  return payloadCodecs.find((codec) => codec instanceof EncryptionCodec);
}
