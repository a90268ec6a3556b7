// An outside system that reports each booking with callbacks: early, on time, late, repeated or never.
import { setTimeout as delay } from 'node:timers/promises';
import type { PerdureClient } from 'perdure/client';
import { startJsonServer } from '../support/json-server';
import type { Backend } from './backend';
import { createCompletion, sendCompletion, type CompletionRecord } from './completions';
import { createSeededRandom } from './seeded-random';

const TIMINGS = ['early', 'early', 'on time', 'on time', 'on time', 'late', 'never'] as const;
/** The timeouts that the tool passes to `defer`. The short one races a callback that is on time. */
const [SHORT_TIMEOUT_MS, LONG_TIMEOUT_MS] = [1_500, 60_000];
const LATE_DELAY_MS = 4_000;
/** Bounds the time for which an early callback delays the response to its booking. */
const EARLY_TIMEOUT_MS = 5_000;

export async function startCarrier(seed: number, backend: Backend, getClient: () => PerdureClient) {
  const records: CompletionRecord[] = [];
  const errors: string[] = [];
  const deliveries: Promise<unknown>[] = [];

  /** Responds with `accepted` for a booking that it declines too: only the callback has that result. */
  async function handleBooking({ token, ...effect }) {
    const status = backend.applyEffect(effect);
    if (status === 'busy' || status === 'fenced') return { status };
    const random = createSeededRandom(seed, effect.op, 'carrier');
    const timing = random.pick(TIMINGS);
    const completion = createCompletion(effect.key, status);
    const delayMs = { early: 0, 'on time': random.between(0, 2_000), late: LATE_DELAY_MS }[timing];
    const sendCallback = async (extraDelayMs: number) => {
      await delay(delayMs + extraDelayMs);
      const send = () => getClient().completeCallback(token, completion);
      records.push(await sendCompletion(`${timing} callback`, effect.key, completion, send));
    };
    if (timing !== 'never') {
      const extraDelays = [0, ...random.times(0, 2, () => random.pick([0, 300, 3_000]))];
      const sent = extraDelays.map((ms) => sendCallback(ms).catch((error) => errors.push(error.message)));
      deliveries.push(...sent);
      if (timing === 'early') await Promise.race([sent[0], delay(EARLY_TIMEOUT_MS, 0, { ref: false })]);
    }
    const isShort = timing === 'late' || timing === 'never' || random.chance(0.3);
    return {
      status: status === 'applied' || status === 'refuse' ? 'accepted' : status,
      timeout: isShort ? SHORT_TIMEOUT_MS : LONG_TIMEOUT_MS,
    };
  }

  const server = await startJsonServer({ '/bookings': handleBooking });
  return { ...server, records, errors, waitForDeliveries: () => Promise.all(deliveries) };
}
