import { bundleWorkflowCode, DefaultLogger, NativeConnection } from '@temporalio/worker';
import { InlineWorker } from '../../src/runtime/sdk-compat/inline-worker';

const bundlesByPath = new Map();

/** Starts an ordinary Temporal worker in this process, for workflow tools. Returns a function that stops it. */
export async function startForeignWorker({ address, workflowsPath, ...options }) {
  const workflowBundle = await bundlesByPath.getOrInsertComputed(workflowsPath, () =>
    bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') }),
  );
  const connection = await NativeConnection.connect({ address });
  const worker = await InlineWorker.create({ ...options, connection, workflowBundle });
  const running = worker.run();
  return async () => {
    worker.shutdown();
    await running;
    await connection.close();
  };
}
