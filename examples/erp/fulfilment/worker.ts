/** The order saga's own worker: npx jiti examples/erp/fulfilment/worker.ts */
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { encryptingDataConverter } from 'perdure/client';
import { closeDatabase, openDatabase } from '../database';
import * as activities from './activities';
import { getOrderTaskQueue } from './contract';

async function runWorker(): Promise<void> {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  openDatabase();
  const { connectionOptions, namespace } = loadClientConnectConfig();
  const connection = await NativeConnection.connect(connectionOptions);
  try {
    const worker = await Worker.create({
      connection,
      namespace,
      taskQueue: getOrderTaskQueue(),
      workflowsPath: require.resolve('./workflows'),
      activities,
      dataConverter: process.env.PERDURE_ENCRYPTION_KEYS ? encryptingDataConverter() : undefined,
    });
    console.log('Order worker ready');
    await worker.run();
  } finally {
    await connection.close();
    closeDatabase();
  }
}

runWorker().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
