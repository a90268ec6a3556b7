import { setTimeout as delay } from 'node:timers/promises';
import { connect } from 'perdure/client';
import { startForeignWorker } from '../support/foreign-worker';
import { startBackend } from './backend';
import { createCallerRecord, runScenario } from './caller';
import { startCarrier } from './carrier';
import { startCluster } from './cluster';
import { readServer } from './evidence';
import { injectFault, planFaults } from './faults';
import { startProvider } from './provider';
import { generateScenario } from './scenarios';
import { createSeededRandom } from './seeded-random';

export interface ChaosOptions {
  seed: number;
  conversations: number;
  workers: number;
  /** The number of concurrent conversations. */
  callers: number;
  /** Injects one fault per this many started conversations, independent of machine speed. */
  faultEvery: number;
  /** Default: all of `FAULT_KINDS`. */
  faultKinds?: string[];
  sabotage?: boolean;
  /** Every conversation has a `quick` agent. */
  quick?: boolean;
  /** The size of each worker's workflow cache. */
  cachedWorkflows?: number;
  /** For the server's data and the workers' log. */
  directory: string;
  onProgress?(finished: number): void;
}

export type Evidence = Awaited<ReturnType<typeof runChaos>>;

const CONVERSATION_TIMEOUT_MS = 400_000;

export async function runChaos(options: ChaosOptions) {
  const { seed, directory, faultEvery } = options;
  const callerRecords = Array.from({ length: options.conversations }, (_, index) =>
    createCallerRecord(generateScenario(seed, index, options.quick)),
  );
  const faultPlan = planFaults(seed, Math.floor(options.conversations / faultEvery), options.faultKinds);
  const cleanUps = [];
  try {
    const scripts = callerRecords.flatMap(({ scenario }) => scenario.scripts);
    const provider = await startProvider(seed, scripts);
    cleanUps.push(provider.close);
    const backend = await startBackend();
    cleanUps.push(backend.close);
    const carrier = await startCarrier(seed, backend, () => client);
    cleanUps.push(carrier.close);
    const cluster = await startCluster(directory, options.workers, {
      CHAOS_BACKEND: backend.url,
      CHAOS_CARRIER: carrier.url,
      CHAOS_MCP: `${backend.url}/mcp`,
      CHAOS_PROVIDER: provider.url,
      CHAOS_CACHED_WORKFLOWS: options.cachedWorkflows?.toString(),
      CHAOS_SABOTAGE: options.sabotage ? 'yes' : '',
    });
    cleanUps.push(cluster.stop);
    const client = await connect({ address: cluster.address, onWaiting: () => {} });
    cleanUps.push(() => client.close());
    if (callerRecords.some(({ scenario }) => scenario.kind === 'waiting')) {
      const stopOrderWorker = await startForeignWorker({
        address: cluster.address,
        taskQueue: 'orders',
        workflowsPath: require.resolve('./order-workflows.js'),
        activities: { applyEffect: async (effect) => backend.applyEffect(effect) },
      });
      cleanUps.push(stopOrderWorker);
    }

    const startedAt = Date.now();
    const faults = [];
    const waiting = callerRecords.entries();
    let finished = 0;
    async function caller() {
      for (const [index, record] of waiting) {
        if (index % faultEvery === Math.floor(faultEvery / 2) && faults.length < faultPlan.length) {
          const random = createSeededRandom(seed, 'fault', faults.length);
          const fault = injectFault({ cluster, provider }, faultPlan[faults.length], random);
          faults.push(fault.catch((error) => void cluster.crashes.push(error.message)));
        }
        await Promise.race([
          runScenario(client, backend, seed, record),
          delay(CONVERSATION_TIMEOUT_MS, undefined, { ref: false }),
        ]);
        options.onProgress?.(++finished);
      }
    }
    await Promise.all(Array.from({ length: options.callers }, caller));
    const injectedFaults: string[] = await Promise.all(faults);
    await carrier.waitForDeliveries();
    const loadMs = Date.now() - startedAt;

    const started = callerRecords
      .filter(({ results }) => results.size > 0)
      .map(({ scenario }) => scenario.id);
    const recorded = await readServer(client, started);
    return {
      ...recorded,
      callerRecords,
      completions: [...carrier.records, ...callerRecords.flatMap(({ completions }) => completions)],
      ledger: backend.ledger,
      backendResponses: backend.responses,
      reconciliations: backend.reconciliations,
      injectedFaults,
      requests: provider.outcomes,
      refusals: provider.refusals,
      crashes: [...cluster.crashes, ...carrier.errors],
      loadMs,
    };
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}
