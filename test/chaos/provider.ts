import { setTimeout as delay } from 'node:timers/promises';
import { startMockServer, type Reply, type RecordedRequest } from '../support/mock-provider';
import { selectCalls, splitExchanges } from './model';
import { createSeededRandom, type SeededRandom } from './seeded-random';
import type { Call, Script } from './scenarios';

export type Provider = Awaited<ReturnType<typeof startProvider>>;

/** Five such faults in a row fail a turn. At this rate, that happens to one step in ten million. */
const BILLED_FAULT_RATE = 0.04;
const UNBILLED_FAULT_RATE = 0.03;
/** Replaces `UNBILLED_FAULT_RATE` for the model that has a fallback. */
const UNRELIABLE_FAULT_RATE = 0.4;
/** During a rate limit, the API accepts one request in this time. */
const RATE_LIMIT_INTERVAL_MS = 500;
const partialReply = { text: ['This ', 'will ', 'be ', 'taken ', 'back '], chunkDelayMs: 30 };

const BILLED_FAULTS: Record<string, Reply> = {
  'overloaded mid-stream': { ...partialReply, fault: 'overloaded-event' },
  stalled: { ...partialReply, fault: 'stall' },
  cut: { ...partialReply, fault: 'cut' },
  dropped: { ...partialReply, fault: 'drop' },
};
const UNBILLED_FAULTS: Record<string, Reply> = {
  throttled: { error: { status: 429, headers: { 'retry-after-ms': '300' } } },
  failed: { error: { status: 500 } },
};
const FAULTS: Record<string, Reply> = {
  ...BILLED_FAULTS,
  ...UNBILLED_FAULTS,
  outage: { error: { status: 503 } },
  'rate limit': { error: { status: 429, headers: { 'retry-after': '1' } } },
};

/** A mock provider that follows the script named in each message, and injects faults at random. */
export async function startProvider(seed: number, scripts: Script[]) {
  const scriptsById = new Map(
    scripts.flatMap((script) => [script, ...script.delegated]).map((script) => [script.id, script]),
  );
  const requestCounts = new Map<string, number>();
  const disruptions = new Set<{ kind: string; api: string; acceptsAt: number }>();
  /** One for each request: a fault, or `answered`. */
  const outcomes: string[] = [];

  function selectFault(random: SeededRandom, { api, headers }: RecordedRequest): string | undefined {
    for (const disruption of disruptions) {
      if (disruption.api !== api) continue;
      if (disruption.kind === 'outage' || Date.now() < disruption.acceptsAt) return disruption.kind;
      disruption.acceptsAt = Date.now() + RATE_LIMIT_INTERVAL_MS;
    }
    if (random.chance(BILLED_FAULT_RATE)) return random.pick(Object.keys(BILLED_FAULTS));
    if (random.chance(headers['x-unreliable'] ? UNRELIABLE_FAULT_RATE : UNBILLED_FAULT_RATE))
      return random.pick(Object.keys(UNBILLED_FAULTS));
  }

  const mockProvider = await startMockServer((seen) => {
    mockProvider.requests.length = 0;
    const { scriptId, steps } = splitExchanges(seen).at(-1);
    const step = `${scriptId ?? /<([\w-]+)>/.exec(seen.raw)?.[1]},${steps.length}`;
    requestCounts.set(step, (requestCounts.get(step) ?? 0) + 1);
    const random = createSeededRandom(seed, step, requestCounts.get(step));
    const fault = selectFault(random, seen);
    outcomes.push(fault ?? 'answered');
    return FAULTS[fault] ?? generateReply(random, seen, selectCalls(scriptsById, seen));
  });
  return {
    ...mockProvider,
    outcomes,
    async disrupt(kind: 'outage' | 'rate limit', api: string, durationMs: number) {
      const disruption = { kind, api, acceptsAt: 0 };
      disruptions.add(disruption);
      await delay(durationMs);
      disruptions.delete(disruption);
    },
  };
}

function generateReply(random: SeededRandom, { body }: RecordedRequest, calls: Call[]): Reply {
  const text = random.times(1, 8, () => `${random.pick(['Well', 'then', 'déjà', '🙂'])} `);
  const output = random.between(20, 400);
  const cap = body.max_tokens ?? body.max_output_tokens ?? body.max_completion_tokens ?? Infinity;
  if (output > cap) return { text, stop: 'length', usage: { output: cap } };
  const thinking = random.chance(0.3) ? 'Let me think.' : undefined;
  return { text, calls, thinking, usage: { output }, chunkDelayMs: random.pick([0, 10, 60]) };
}
