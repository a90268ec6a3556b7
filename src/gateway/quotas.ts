import { addAbortListener } from 'node:events';
import { computeDigest } from '../agents/digest';
import type { PerdureClient } from '../sdk';
import type { RedisConnection } from '../streaming/redis-connection';
import { RedisSemaphore } from '../streaming/redis-semaphore';
import { getIdPrefix, type Owner } from './ids';
import type { Limits } from './options';
import { Problem } from './problem';
import { RateLimit } from './rate-limit';

/** One unit of the stream quota. `signal` aborts when the slot is released. */
export interface Slot {
  signal: AbortSignal;
  /** May be called more than once. */
  release(): void;
}

const ALL_TOKENS = 'all';

/** Counts each user's requests and open streams, and callbacks: in this process, and in Redis while that is available. */
export class Quotas {
  private readonly requests: RateLimit;
  private readonly callbacks: RateLimit;
  private readonly slots = new Map<Slot, string>();
  private readonly redis?: RedisConnection;
  private readonly keyPrefix: string;
  private closed = false;

  constructor(
    private readonly limits: Limits,
    { redis, namespace }: Pick<PerdureClient, 'redis' | 'namespace'>,
  ) {
    this.redis = redis;
    this.keyPrefix = `perdure:gateway:${computeDigest(namespace)}`;
    this.requests = new RateLimit(limits.requestsPerMinute, `${this.keyPrefix}:requests`, redis);
    this.callbacks = new RateLimit(limits.callbacksPerMinute, `${this.keyPrefix}:callbacks`, redis);
  }

  countRequest(caller: Owner): Promise<void> {
    return this.requests.consumePoint(computeDigest(getIdPrefix(caller)));
  }

  /** Over `callbacksPerMinute`, only a token for which `isKnownToken` resolves to true is accepted. */
  async countCallback(token: string, isKnownToken: (token: string) => Promise<boolean>): Promise<void> {
    const key = computeDigest(token);
    // A token that is over its own limit does not count against the shared one.
    await this.requests.rejectIfExhausted(key);
    await this.callbacks.consumePoint(ALL_TOKENS).catch(async (problem: unknown) => {
      if (!(await isKnownToken(token))) throw problem;
    });
    // This comes last, so that the shared limit bounds the number of counters that unknown tokens create.
    await this.requests.consumePoint(key);
  }

  /** The slot is released when `requestSignal` aborts, `streamSeconds` elapse or the gateway closes. */
  async acquireSlot(caller: Owner, requestSignal: AbortSignal): Promise<Slot> {
    const scope = getIdPrefix(caller);
    const slot = this.acquireLocalSlot(scope, requestSignal);
    if (!this.redis) return slot;
    const key = `${this.keyPrefix}:streams:${computeDigest(scope)}`;
    const lease = await new RedisSemaphore(this.redis, key, this.limits.streamsPerUser).tryAcquire();
    if (!lease) {
      slot.release();
      throw new Problem('too_many_streams');
    }
    addAbortListener(slot.signal, () => lease.release());
    if (slot.signal.aborted) throw new Problem('reconnect');
    return slot;
  }

  private acquireLocalSlot(scope: string, requestSignal: AbortSignal): Slot {
    const { slots, limits } = this;
    if (this.closed || requestSignal.aborted) throw new Problem('reconnect');
    const userSlotCount = [...slots.values()].filter((other) => other === scope).length;
    if (slots.size >= limits.streams || userSlotCount >= limits.streamsPerUser)
      throw new Problem('too_many_streams');

    const controller = new AbortController();
    const release = (): void => {
      clearTimeout(timer);
      slots.delete(slot);
      controller.abort();
    };
    const timer = setTimeout(release, limits.streamSeconds * 1_000);
    const slot = { signal: controller.signal, release };
    requestSignal.addEventListener('abort', release, { once: true });
    slots.set(slot, scope);
    return slot;
  }

  close(): void {
    this.closed = true;
    for (const slot of this.slots.keys()) slot.release();
  }
}
