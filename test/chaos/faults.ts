import { setTimeout as delay } from 'node:timers/promises';
import type { PartitionMode } from '../support/partition-proxy';
import type { Cluster } from './cluster';
import type { Provider } from './provider';
import { APIS } from './scenarios';
import { createSeededRandom, type SeededRandom } from './seeded-random';

export interface FaultTargets {
  cluster: Cluster;
  provider: Provider;
}

type Fault = (targets: FaultTargets, random: SeededRandom) => Promise<void>;

const EXIT_TIMEOUT_MS = 60_000;
const OUTAGE_MS = 60_000;
const RATE_LIMIT_MS = 20_000;
/** The part of a run in which long faults start, so that load continues while they last. */
const LONG_FAULT_FRACTION = 0.8;

const createTerminationFault =
  (signal: string): Fault =>
  ({ cluster }) =>
    cluster.disruptWorker(
      async (worker) => {
        worker.signal(signal);
        const exited = await Promise.race([worker.exited, delay(EXIT_TIMEOUT_MS, false, { ref: false })]);
        if (!exited) throw new Error(`A worker still runs a minute after ${signal}. See workers.log.`);
      },
      { replace: true },
    );

const createPartitionFault =
  (mode: PartitionMode, minMs: number, maxMs: number): Fault =>
  ({ cluster }, random) =>
    cluster.disruptWorker((worker) => worker.partition(mode, random.between(minMs, maxMs)), {
      replace: false,
    });

const SHORT_FAULTS: Record<string, Fault> = {
  'worker killed': createTerminationFault('SIGKILL'),
  'worker drained': createTerminationFault('SIGTERM'),
  // Some freezes exceed the heartbeat timeout of a read, so the worker resumes with tasks that have timed out.
  'worker frozen': ({ cluster }, random) =>
    cluster.disruptWorker(
      async (worker) => {
        worker.signal('SIGSTOP');
        await delay(random.between(3_000, 12_000));
        worker.signal('SIGCONT');
      },
      { replace: false },
    ),
  'server killed': ({ cluster }, random) => cluster.restartServer(random.between(0, 3_000)),
  'short reset': createPartitionFault('reset', 5_000, 19_000),
  'short pause': createPartitionFault('pause', 5_000, 19_000),
};

const LONG_FAULTS: Record<string, Fault> = {
  // These partitions exceed the 33 s heartbeat timeout of a write.
  'long reset': createPartitionFault('reset', 36_000, 42_000),
  'long pause': createPartitionFault('pause', 36_000, 42_000),
  'provider outage': ({ provider }, random) => provider.disrupt('outage', random.pick(APIS), OUTAGE_MS),
  'rate limit': ({ provider }, random) => provider.disrupt('rate limit', random.pick(APIS), RATE_LIMIT_MS),
};

const FAULTS = { ...SHORT_FAULTS, ...LONG_FAULTS };
export const FAULT_KINDS = Object.keys(FAULTS);

/** Returns `count` kinds of fault. Every round holds each of `kinds` once, and the last rounds no long fault. */
export function planFaults(seed: number, count: number, kinds = FAULT_KINDS): string[] {
  const plan: string[] = [];
  for (let round = 0; plan.length < count && round < count; round++) {
    const allowsLongFaults = round === 0 || plan.length < count * LONG_FAULT_FRACTION;
    const allowedKinds = kinds.filter((kind) => allowsLongFaults || kind in SHORT_FAULTS);
    plan.push(...createSeededRandom(seed, 'round', round).shuffle(allowedKinds));
  }
  return plan.slice(0, count);
}

/** Resolves with `kind` once the fault has ended. Faults may overlap. */
export async function injectFault(targets: FaultTargets, kind: string, random: SeededRandom) {
  await delay(random.between(0, 500));
  await FAULTS[kind](targets, random);
  return kind;
}
