// The embedded server has no option for a metrics port, so this starts the same server with one.
import { setTimeout as delay } from 'node:timers/promises';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { buildServerFlags } from '../../dist/dev-server/embedded-server.js';
import { findTemporalBinary } from '../../dist/dev-server/temporal-binary.js';
import { getPort, sum } from '../libraries/index.mjs';

/** The server publishes its counters once a second. */
const METRICS_LAG_MS = 1_500;

export async function startMeteredServer(options) {
  const port = await getPort({ host: '127.0.0.1' });
  const extraArgs = [`--metrics-port=${port}`, ...buildServerFlags(options)];
  const executable = await findTemporalBinary(console.error);
  const environment = await TestWorkflowEnvironment.createLocal({
    server: { executable, ip: '127.0.0.1', extraArgs },
  });

  async function countActions() {
    await delay(METRICS_LAG_MS);
    const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    const counts = [...metrics.matchAll(/^action\{.*\bnamespace="default".*\} (\S+)$/gm)];
    if (counts.length === 0) throw new Error('The server reports no actions.');
    return sum(counts.map(([, count]) => Number(count)));
  }
  return { address: environment.address, countActions, stop: () => environment.teardown() };
}
