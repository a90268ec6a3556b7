import { LRUCache } from 'lru-cache';
import { addAbortListener } from 'node:events';
import { isModelError, ModelError } from '../../providers/contract';

/** After this, the call fails as `rate_limited`, and the workflow shows the wait. */
const MAX_QUEUE_WAIT_MS = 30_000;
/** The pause after a 429 that arrives at a limit of 1 and has no `Retry-After`. */
const DEFAULT_PAUSE_MS = 250;
/** A longer `Retry-After` still delays its own conversation in full. */
const MAX_PAUSE_MS = 10_000;
/** A limit that no call has used for this long is discarded. */
const LIMIT_TTL_MS = 60_000;

/** The limits of one worker, one for each vendor account and model. */
export class ConcurrencyLimiters {
  private readonly limiters = new LRUCache<string, ConcurrencyLimiter>({
    max: 1_000,
    ttl: LIMIT_TTL_MS,
    updateAgeOnGet: true,
  });

  getLimiter(key: string): ConcurrencyLimiter {
    const limiter = this.limiters.get(key) ?? new ConcurrencyLimiter();
    this.limiters.set(key, limiter);
    return limiter;
  }
}

/** Unlimited until a 429. Each 429 halves the limit, and it grows by one for every `limit` successes. */
export class ConcurrencyLimiter {
  private limit = Infinity;
  private runningCount = 0;
  /** Counts the decreases, so that the 429s of one burst cause only one. */
  private generation = 0;
  private pauseTimer?: NodeJS.Timeout;
  private lastError?: ModelError;
  private readonly waiters = new Set<() => void>();

  /** Waits for capacity in arrival order, unless `canWait` is false. */
  async run<Result>(call: () => Promise<Result>, signal: AbortSignal, canWait: boolean): Promise<Result> {
    if (canWait && (this.waiters.size > 0 || !this.hasCapacity())) await this.waitForCapacity(signal);
    else this.runningCount++;
    const { generation } = this;
    try {
      const result = await call();
      if (this.runningCount >= this.limit / 2) this.limit += 1 / this.limit;
      return result;
    } catch (error) {
      if (isModelError(error) && error.code === 'rate_limited') this.decreaseLimit(error, generation);
      throw error;
    } finally {
      this.runningCount--;
      this.startWaiters();
    }
  }

  private hasCapacity(): boolean {
    return !this.pauseTimer && this.runningCount + 1 <= this.limit;
  }

  private async waitForCapacity(signal: AbortSignal): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const leaveQueue = (error: unknown): void => void (this.waiters.delete(resolve) && reject(error));
    this.waiters.add(resolve);
    using _abortListener = addAbortListener(signal, () => leaveQueue(signal.reason));
    using _timer = setTimeout(
      () => leaveQueue(new ModelError('rate_limited', this.lastError!.message)),
      MAX_QUEUE_WAIT_MS,
    );
    await promise;
  }

  private startWaiters(): void {
    for (const start of this.waiters) {
      if (!this.hasCapacity()) return;
      this.waiters.delete(start);
      this.runningCount++;
      start();
    }
  }

  private decreaseLimit(error: ModelError, generation: number): void {
    const pauseMs = error.retryAfterMs ?? (this.limit < 2 ? DEFAULT_PAUSE_MS : 0);
    this.lastError = error;
    if (generation === this.generation) {
      this.generation++;
      this.limit = Math.min(this.limit, this.runningCount) / 2;
    }
    // The calls that are still running show how many the vendor accepts.
    this.limit = Math.max(1, Math.min(this.limit, this.runningCount));
    if (pauseMs === 0) return;
    clearTimeout(this.pauseTimer);
    this.pauseTimer = setTimeout(
      () => {
        this.pauseTimer = undefined;
        this.startWaiters();
      },
      Math.min(pauseMs, MAX_PAUSE_MS),
    ).unref();
  }
}
