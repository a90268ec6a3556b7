import type { RateLimiterAbstract } from 'rate-limiter-flexible';
import type { RedisConnection } from '../../../streaming/redis-connection';

/** One fixed window would admit twice the limit around its end, so a minute is the sum of short buckets. */
const BUCKET_SECONDS = 5;
const BUCKET_COUNT = 60 / BUCKET_SECONDS + 1;

/** Replaces the tokens that were counted with those that the call used. */
export type TokenCorrection = (usedTokens: number) => Promise<void>;

/** Counts the tokens of the last minute for each key: in this process, and in Redis while that is available. */
export class TokenWindow {
  private readonly localStore: RateLimiterAbstract;
  private readonly redisStore?: RateLimiterAbstract;

  constructor(private readonly redis?: RedisConnection) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only when used
    const library = require('rate-limiter-flexible') as typeof import('rate-limiter-flexible');
    const options = {
      keyPrefix: '',
      points: Number.MAX_SAFE_INTEGER,
      duration: BUCKET_SECONDS * BUCKET_COUNT,
    };
    this.localStore = new library.RateLimiterMemory(options);
    this.redisStore =
      redis && new library.RateLimiterRedis({ ...options, storeClient: redis.client, useRedisPackage: true });
  }

  /** Returns undefined if `tokens` does not fit. More than `limit` fits only an empty window. */
  async tryConsume(key: string, tokens: number, limit: number): Promise<TokenCorrection | undefined> {
    const correctLocal = await consumeTokens(this.localStore, key, tokens, limit);
    if (!correctLocal || !this.redisStore || !this.redis?.isAvailable) return correctLocal;
    const correctRedis = await consumeTokens(this.redisStore, key, tokens, limit).catch(() => null);
    if (correctRedis === null) return correctLocal;
    if (!correctRedis) return void (await correctLocal(0));
    return (usedTokens) => {
      correctRedis(usedTokens).catch(() => undefined);
      return correctLocal(usedTokens);
    };
  }
}

function getBucketKey(key: string, age = 0): string {
  return `${key}:tokens:${Math.floor(Date.now() / 1_000 / BUCKET_SECONDS) - age}`;
}

/** Adds before it reads, so that two workers cannot both take the last tokens. */
async function consumeTokens(
  store: RateLimiterAbstract,
  key: string,
  tokens: number,
  limit: number,
): Promise<TokenCorrection | undefined> {
  const bucketKey = getBucketKey(key);
  await store.penalty(bucketKey, tokens);
  const buckets = await Promise.all(
    Array.from({ length: BUCKET_COUNT }, (_, age) => store.get(getBucketKey(key, age))),
  );
  const total = buckets.reduce((sum, bucket) => sum + (bucket?.consumedPoints ?? 0), 0);
  const correct: TokenCorrection = async (usedTokens) => {
    if (usedTokens < tokens) await store.reward(bucketKey, tokens - usedTokens);
    if (usedTokens > tokens) await store.penalty(getBucketKey(key), usedTokens - tokens);
  };
  return total <= Math.max(limit, tokens) ? correct : void (await correct(0));
}
