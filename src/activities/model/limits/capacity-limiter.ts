import { addAbortListener } from 'node:events';
import type { ModelSettings } from '../../../providers/contract';
import type { RedisConnection } from '../../../streaming/redis-connection';
import { RedisSemaphore } from '../../../streaming/redis-semaphore';
import { FairQueue, type QueueItem } from './fair-queue';
import { TokenWindow } from './token-window';
import { Wakeup } from './wakeup';

const LEASE_POLL_INTERVAL_MS = 50;
const TOKEN_POLL_INTERVAL_MS = 1_000;

export type CapacityLimits = Pick<ModelSettings, 'concurrency' | 'tokensPerMinute'>;

export interface CapacityRequest extends QueueItem {
  /** An estimate, as an integer. */
  tokens: number;
}

export interface Permit {
  /** Call it once. */
  release(usedTokens: number): void;
}

interface Waiter extends CapacityRequest {
  resolve(permit: Permit): void;
}

/** Enforces the `concurrency` and `tokensPerMinute` of one worker's models. */
export class CapacityLimiters {
  private readonly limiters = new Map<string, CapacityLimiter>();
  private tokenWindow?: TokenWindow;

  constructor(private readonly redis?: RedisConnection) {}

  /** Waits until `signal` aborts. All calls with one `key`, which prefixes its keys in Redis, pass the same `limits`. */
  acquire(
    key: string,
    limits: CapacityLimits,
    request: CapacityRequest,
    signal: AbortSignal,
  ): Promise<Permit> {
    const tokenWindow = (this.tokenWindow ??= new TokenWindow(this.redis));
    const createLimiter = (): CapacityLimiter =>
      new CapacityLimiter(key, limits, tokenWindow, this.redis, () => this.limiters.delete(key));
    signal.throwIfAborted();
    return this.limiters.getOrInsertComputed(key, createLimiter).acquire(request, signal);
  }
}

/** It always counts its own calls too, so the limits hold for this worker when Redis is lost. */
class CapacityLimiter {
  private readonly queue = new FairQueue<Waiter>();
  private readonly wakeup = new Wakeup();
  private readonly semaphore?: RedisSemaphore;
  private runningCount = 0;
  private isDispatching = false;

  constructor(
    private readonly key: string,
    private readonly limits: CapacityLimits,
    private readonly tokenWindow: TokenWindow,
    redis: RedisConnection | undefined,
    private readonly onIdle: () => void,
  ) {
    if (redis && limits.concurrency) this.semaphore = new RedisSemaphore(redis, key, limits.concurrency);
  }

  async acquire(request: CapacityRequest, signal: AbortSignal): Promise<Permit> {
    const { promise, resolve, reject } = Promise.withResolvers<Permit>();
    const waiter = { ...request, resolve };
    this.queue.add(waiter);
    using _abortListener = addAbortListener(signal, () => {
      if (!this.queue.delete(waiter)) return;
      reject(signal.reason);
      this.wakeup.notify();
    });
    void this.dispatch();
    return await promise;
  }

  private async dispatch(): Promise<void> {
    if (this.isDispatching) return this.wakeup.notify();
    this.isDispatching = true;
    const { concurrency = Infinity } = this.limits;
    for (let waiter; this.runningCount < concurrency && (waiter = this.queue.peek());) {
      this.wakeup.reset();
      const retryDelayMs = await this.tryAdmit(waiter);
      if (retryDelayMs) await this.wakeup.wait(retryDelayMs);
    }
    this.isDispatching = false;
    if (this.runningCount === 0) this.onIdle();
  }

  /** Returns the delay before the next try, if there is no capacity. */
  private async tryAdmit(waiter: Waiter): Promise<number | undefined> {
    const { tokensPerMinute } = this.limits;
    const lease = await this.semaphore?.tryAcquire(waiter.priority);
    if (this.semaphore && !lease) return LEASE_POLL_INTERVAL_MS;
    const correctTokens = tokensPerMinute
      ? await this.tokenWindow.tryConsume(this.key, waiter.tokens, tokensPerMinute)
      : undefined;
    if (tokensPerMinute && !correctTokens) {
      lease?.release();
      return TOKEN_POLL_INTERVAL_MS;
    }
    const release = (usedTokens: number): void => {
      lease?.release();
      void correctTokens?.(Math.ceil(usedTokens));
      this.runningCount--;
      void this.dispatch();
    };
    this.runningCount++;
    if (this.queue.delete(waiter, true)) waiter.resolve({ release });
    else release(0);
    return undefined;
  }
}
