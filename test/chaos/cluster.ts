import { fork } from 'node:child_process';
import { once } from 'node:events';
import { openSync, closeSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { startEmbeddedServer } from '../../src/dev-server/embedded-server';
import { startPartitionProxy } from '../support/partition-proxy';

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

const MAX_FAILED_STARTS = 20;

export function startServer(directory: string, port?: number) {
  // Unlike a production server, the dev server would read its search attributes from disk at each use.
  const dynamicConfig = { 'system.forceSearchAttributesCacheRefreshOnRead': false };
  return startEmbeddedServer({ dataFile: path.join(directory, 'temporal.db'), port, dynamicConfig });
}

/**
 * A server with its data on disk, and workers that are replaced when they end, as a process manager would.
 * Each worker connects through a proxy of its own.
 */
export async function startCluster(directory: string, size: number, env: NodeJS.ProcessEnv) {
  let server = await startServer(directory);
  const { address } = server;
  const log = openSync(path.join(directory, 'workers.log'), 'a');
  const children = new Set();
  /** Workers that are ready and have no injected fault. */
  const healthy = [];
  const crashes: string[] = [];
  let restarted = Promise.resolve();
  let stopping = false;

  async function addWorker() {
    for (let starts = 0; starts < MAX_FAILED_STARTS; starts++) {
      await restarted;
      if (stopping) return;
      const proxy = await startPartitionProxy(address);
      if (stopping) return proxy.close();
      const child = fork(path.join(__dirname, 'worker.js'), {
        env: { ...env, TEMPORAL_ADDRESS: proxy.address },
        execArgv: [],
        stdio: ['ignore', log, log, 'ipc'],
      });
      const worker = {
        signal: (name) => child.kill(name),
        partition: proxy.interrupt,
        exited: once(child, 'exit').finally(proxy.close),
      };
      children.add(worker);
      // A worker does not start while the server is down.
      if ((await Promise.race([once(child, 'message'), worker.exited]))[0] !== 'ready') continue;
      healthy.push(worker);
      void worker.exited.then(([code, signal]) => {
        if (stopping || signal === 'SIGKILL' || (code === 0 && !healthy.includes(worker))) return;
        crashes.push(`Worker ${child.pid} ended by itself (${signal ?? code}). See workers.log.`);
      });
      return;
    }
    crashes.push('A worker did not start. See workers.log.');
  }

  await Promise.all(Array.from({ length: size }, addWorker));
  return {
    address,
    crashes,
    /**
     * Removes the oldest healthy worker from the pool while `disrupt` runs, so that no other fault targets
     * it.
     */
    async disruptWorker(disrupt, { replace }) {
      for (let pollCount = 0; healthy.length === 0 && pollCount < 1_800; pollCount++) await delay(100);
      const worker = healthy.shift();
      await Promise.all([disrupt(worker), replace && addWorker()]);
      if (!replace) healthy.push(worker);
    },
    /** The SDK ends its dev server with SIGKILL, so this is a crash. */
    restartServer: (downMs: number) =>
      (restarted = restarted.then(async () => {
        await server.stop();
        await delay(downMs);
        server = await startServer(directory, Number(address.split(':')[1]));
      })),
    async stop() {
      stopping = true;
      await Promise.all([...children].map(({ signal, exited }) => (signal('SIGKILL'), exited)));
      await restarted.catch(() => undefined);
      await server.stop();
      closeSync(log);
    },
  };
}
