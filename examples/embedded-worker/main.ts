/** With a Temporal server running: npx jiti examples/embedded-worker/main.ts "I was charged twice" */
import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { NativeConnection, Worker } from '@temporalio/worker';
import { encryptingDataConverter } from 'perdure/client';
import { startWorker } from 'perdure/worker';
import * as activities from './activities';
import { triage } from './agents';
import type { routeTicket } from './workflows';

async function main(text = 'I was charged twice'): Promise<void> {
  // The application as it was, but for the data converter, which lets it read an encrypted answer.
  const { connectionOptions, namespace } = loadClientConnectConfig();
  const connection = await NativeConnection.connect(connectionOptions);
  const dataConverter = process.env.PERDURE_ENCRYPTION_KEYS ? encryptingDataConverter() : undefined;
  const shared = { connection, namespace, dataConverter };
  const workflowsPath = require.resolve('./workflows');
  const worker = await Worker.create({ ...shared, taskQueue: 'tickets', workflowsPath, activities });

  // Perdure's worker, on the same connection and a task queue of its own.
  const agents = await startWorker({ connection, namespace, agents: [triage] });
  try {
    const outcome = await worker.runUntil(
      new Client(shared).workflow.execute<typeof routeTicket>('routeTicket', {
        taskQueue: 'tickets',
        workflowId: `ticket-${randomUUID()}`,
        args: ['acme', text, agents.taskQueue],
      }),
    );
    console.log(outcome);
  } finally {
    await agents.stop();
    await connection.close();
  }
}

main(process.argv[2]).catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
