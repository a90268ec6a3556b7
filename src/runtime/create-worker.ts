import type { DataConverter, Payload } from '@temporalio/common';
import type { NativeConnection, Worker, WorkerOptions, WorkerPlugin } from '@temporalio/worker';
import { PerdureError } from '../core/errors';
import { EncryptionCodec } from '../temporal/encryption/codec';
import { createDataConverter } from '../temporal/encryption/data-converter';
import { appendKeyLabels } from '../temporal/encryption/worker-keys';
import type { ServerSettings } from '../temporal/settings';
import { getConverterModulePath } from './converter-module';
import { InlineWorker } from './sdk-compat/inline-worker';

/**
 * Passes a payload that it cannot decrypt to the payload converter. A codec that throws fails the whole
 * workflow task, so one update under an unknown key would block the conversation and not be rejected.
 */
class WorkerCodec extends EncryptionCodec {
  override decode(payloads: Payload[]): Promise<Payload[]> {
    return Promise.resolve(payloads.map((payload) => this.tryDecrypt(payload) ?? payload));
  }
}

/** Creates Temporal's worker with Perdure's data converter. The SDK throws if it cannot load a converter. */
export async function createWorkerWithCodecs(
  encoding: ServerSettings['encoding'],
  { connection, ...options }: WorkerOptions & { connection: NativeConnection; identity: string },
): Promise<Worker> {
  if (options.dataConverter) {
    const message = 'Perdure sets the data converter itself. Pass your codecs as "payloadCodecs".';
    throw new PerdureError('invalid_settings', message);
  }
  const codec = encoding.encryptionKeys ? new WorkerCodec(encoding.encryptionKeys) : undefined;
  const { payloadCodecs } = createDataConverter(encoding.payloadCodecs, codec);
  const dataConverter: DataConverter = {
    payloadCodecs,
    payloadConverterPath: getConverterModulePath(),
    failureConverterPath: payloadCodecs.length > 0 ? getConverterModulePath() : undefined,
  };
  // The converter is set last, so that no plugin can turn encryption off. The SDK would run the plugins
  // of a `connection` option after it, so the connection is set by a plugin too.
  const plugins: WorkerPlugin[] = [
    { name: 'perdure.connection', configureWorker: (configured) => ({ ...configured, connection }) },
    ...(options.plugins ?? []),
    ...connection.plugins,
    {
      name: 'perdure.data-converter',
      configureWorker: (configured) => ({
        ...configured,
        dataConverter: { ...configured.dataConverter, ...dataConverter },
      }),
    },
  ];
  return await InlineWorker.create({
    ...options,
    ...(codec && { identity: appendKeyLabels(options.identity, codec) }),
    plugins,
    dataConverter,
  });
}
