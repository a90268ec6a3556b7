import {
  RateLimiterMemory,
  RateLimiterRedis,
  RateLimiterRes,
  type RateLimiterAbstract,
} from 'rate-limiter-flexible';
import type { RedisConnection } from '../streaming/redis-connection';
import { Problem } from './problem';

/** A limit for each key and minute. The local count is always kept, so losing Redis does not reset it. */
export class RateLimit {
  private readonly localLimiter: RateLimiterAbstract;
  private readonly redisLimiter?: RateLimiterAbstract;

  constructor(
    pointsPerMinute: number,
    keyPrefix: string,
    private readonly redis?: RedisConnection,
  ) {
    const options = { points: pointsPerMinute, duration: 60, keyPrefix };
    this.localLimiter = new RateLimiterMemory(options);
    this.redisLimiter =
      redis && new RateLimiterRedis({ ...options, storeClient: redis.client, useRedisPackage: true });
  }

  async consumePoint(key: string): Promise<void> {
    for (const limiter of this.listLimiters()) {
      await limiter.consume(key).catch((rejection: unknown) => {
        // Any other rejection is an error of Redis.
        if (rejection instanceof RateLimiterRes) throw createRateLimitProblem(rejection);
      });
    }
  }

  async rejectIfExhausted(key: string): Promise<void> {
    for (const limiter of this.listLimiters()) {
      const state = await limiter.get(key).catch(() => null);
      if (state?.remainingPoints === 0 && state.msBeforeNext > 0) throw createRateLimitProblem(state);
    }
  }

  private listLimiters(): RateLimiterAbstract[] {
    return this.redisLimiter && this.redis?.isAvailable
      ? [this.localLimiter, this.redisLimiter]
      : [this.localLimiter];
  }
}

function createRateLimitProblem({ msBeforeNext }: RateLimiterRes): Problem {
  return new Problem('rate_limited', undefined, Math.ceil(msBeforeNext / 1_000));
}
