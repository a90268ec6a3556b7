/**
 * A child process that runs the SDK's dev server until its parent disconnects or dies.
 *
 * Started directly, that server would write to our stdout, outlive a killed parent, receive Ctrl-C before
 * the worker has drained, and initialise the SDK's process-wide `Runtime` before the worker can configure it.
 */
import { once } from 'node:events';
import { TestWorkflowEnvironment, type DevServerConfig } from '@temporalio/testing';
import { lock } from 'proper-lockfile';
import { findTemporalBinary } from './temporal-binary';

export type HostRequest = Omit<DevServerConfig, 'type' | 'executable'>;
export type HostReply = { address: string } | { error: string };
export type HostMessage = HostReply | { notice: string };

/** Two servers on one file would take each other's shards. The lock ends with this process. */
async function lockDataFile(file: string): Promise<void> {
  try {
    await lock(file, {
      realpath: false,
      stale: 5_000,
      // Retries for longer than `stale`, so that a lock left by a crash expires.
      retries: { retries: 12, factor: 1, minTimeout: 500 },
      // A suspended machine misses lock renewals, which must not stop the server.
      onCompromised: () => {},
    });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ELOCKED') throw error;
    throw new Error(`Another server is using ${file}. Stop it, or set TEMPORAL_ADDRESS to share it.`, {
      cause: error,
    });
  }
}

async function runServer(server: HostRequest): Promise<void> {
  const shutdownRequested = Promise.race(
    ['disconnect', 'SIGTERM', 'SIGINT'].map((event) => once(process, event)),
  );
  // Runs in this process because it imports an ES module, which a user's Jest could not load without a flag.
  const executable = await findTemporalBinary((notice) => sendToParent({ notice }));
  if (server.dbFilename) await lockDataFile(server.dbFilename);
  const environment = await TestWorkflowEnvironment.createLocal({ server: { ...server, executable } });
  sendToParent({ address: environment.address });
  await shutdownRequested;
  await environment.teardown();
  process.exit(0);
}

function sendToParent(message: HostMessage, onSent: () => void = () => {}): void {
  // With a callback, a disconnected parent does not cause an uncaught error.
  process.send?.(message, onSent);
}

runServer(JSON.parse(process.argv[2]!) as HostRequest).catch((error: Error) => {
  sendToParent({ error: error.message }, () => process.exit(1));
});
