import { existsSync } from 'node:fs';
import { hasValkey } from '../harness/valkey.mjs';
import { RECORDING_FILE } from '../work/recording.mjs';
import { SIDES } from './sides.mjs';

const PEERS = Object.keys(SIDES).filter((side) => SIDES[side].peer);
const COMPARED_SIDES = ['perdure', ...PEERS];
const STEP_WORKLOADS = ['latency', 'throughput', 'long'];
const STREAM_WORKLOADS = ['stream', 'stream-actions'];
/** On a stock server, the dispatch delay dominates ordinary activities, so their times vary little. */
const STOCK_COUNTS = { warmup: 12, latencyCount: 5 };

/** A group is one server and variant. `counts` replaces the defaults of count flags. */
const DEFAULT_GROUPS = [
  { workloads: STEP_WORKLOADS, rounds: 3 },
  {
    server: 'stock',
    sides: PEERS,
    workloads: ['latency', 'long', 'actions', 'slow-actions'],
    counts: STOCK_COUNTS,
  },
  { server: 'stock', sides: ['perdure'], workloads: ['actions', 'slow-actions'], counts: STOCK_COUNTS },
  {
    server: 'stock',
    variant: 'quick',
    workloads: ['latency', 'long', 'actions'],
    counts: { latencyCount: 9 },
  },
  { sides: ['perdure'], workloads: STREAM_WORKLOADS },
  { sides: ['ai-sdk'], workloads: [...STREAM_WORKLOADS, 'concurrent-streams'] },
  // Under CPU load, its workflow tasks exceed the SDK's 5 s limit with concurrent streams.
  { sides: ['openai-agents'], workloads: STREAM_WORKLOADS },
  { variant: 'redis', sides: ['perdure'], workloads: [...STREAM_WORKLOADS, 'concurrent-streams'] },
  { sides: ['perdure'], workloads: ['airline'] },
].map((group) => ({ server: 'tuned', variant: 'ordinary', sides: COMPARED_SIDES, rounds: 1, ...group }));

/** Returns the trials in execution order, and a notice for each missing prerequisite. */
export function planTrials(options, explicitOptions) {
  const skipNotices = new Set();
  const groups = selectGroups(options).flatMap((group) => {
    if (group.variant === 'redis' && !hasValkey()) {
      skipNotices.add('SKIPPED: the Redis rows, because valkey-server is not on PATH.');
      return [];
    }
    if (!group.workloads.includes('airline') || existsSync(RECORDING_FILE)) return group;
    skipNotices.add(`SKIPPED: the airline rows, because ${RECORDING_FILE} does not exist.`);
    const workloads = group.workloads.filter((name) => name !== 'airline');
    return workloads.length > 0 ? { ...group, workloads } : [];
  });
  const trials = groups.flatMap(({ sides, rounds, counts, ...group }) =>
    // Each round starts with another side, so that no side always runs after the same one.
    Array.from({ length: options.rounds ?? rounds }, (_, roundIndex) =>
      sides.map((_, index) => ({
        ...group,
        side: sides[(index + roundIndex) % sides.length],
        round: roundIndex + 1,
        figures: {},
        options: { ...options, ...counts, ...explicitOptions },
      })),
    ).flat(),
  );
  return { trials, skipNotices: [...skipNotices] };
}

/** Any of --servers, --variants and --workloads replaces the default groups with their cross product. */
function selectGroups({ sides, servers, variants, workloads }) {
  if (!servers && !variants && !workloads)
    return DEFAULT_GROUPS.map((group) => ({
      ...group,
      sides: group.sides.filter((side) => sides?.includes(side) ?? true),
    }));
  return (servers ?? ['tuned']).flatMap((server) =>
    (variants ?? ['ordinary']).map((variant) => ({
      server,
      variant,
      sides: (sides ?? COMPARED_SIDES).filter((side) => variant !== 'redis' || side === 'perdure'),
      workloads: workloads ?? STEP_WORKLOADS,
      rounds: 3,
    })),
  );
}
