import { randomUUID } from 'node:crypto';
import type { RedisConnection } from './redis-connection';

/** The leases of a lost process expire after this. */
const LEASE_TTL_MS = 10_000;
const RENEWAL_INTERVAL_MS = 2_000;
/** A semaphore that has not tried again for this long loses its position among the waiters. */
const WAITER_TTL_MS = 500;

const READ_TIME = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)`;

/** KEYS[1]: lease expiries. ARGV[1]: the lease id. */
const STORE_LEASE = `
redis.call('ZADD', KEYS[1], now + ${LEASE_TTL_MS}, ARGV[1])
redis.call('PEXPIRE', KEYS[1], ${LEASE_TTL_MS})`;

/** KEYS[2]: waiters by priority and arrival. KEYS[3]: their expiries. ARGV[2..4]: limit, waiter id, priority. */
const ACQUIRE_SCRIPT = `${READ_TIME}
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)
for _, id in ipairs(redis.call('ZRANGEBYSCORE', KEYS[3], 0, now)) do
  redis.call('ZREM', KEYS[2], id)
  redis.call('ZREM', KEYS[3], id)
end
local freeCount = ARGV[2] - redis.call('ZCARD', KEYS[1])
if ARGV[4] ~= '' then
  local score = redis.call('ZSCORE', KEYS[2], ARGV[3])
  redis.call('ZADD', KEYS[2], ARGV[4] * 1e13 + (score and score % 1e13 or now), ARGV[3])
  redis.call('ZADD', KEYS[3], now + ${WAITER_TTL_MS}, ARGV[3])
  redis.call('PEXPIRE', KEYS[2], ${WAITER_TTL_MS})
  redis.call('PEXPIRE', KEYS[3], ${WAITER_TTL_MS})
  freeCount = freeCount - redis.call('ZRANK', KEYS[2], ARGV[3])
end
if freeCount <= 0 then return 0 end
redis.call('ZREM', KEYS[2], ARGV[3])
${STORE_LEASE}
return 1`;

export interface Lease {
  release(): void;
}

/** A semaphore across processes. While Redis is unavailable it admits every caller, who applies a local limit. */
export class RedisSemaphore {
  private readonly waiterId = randomUUID();
  private readonly keys: [leases: string, waiters: string, waiterExpiries: string];

  constructor(
    private readonly redis: RedisConnection,
    key: string,
    private readonly limit: number,
  ) {
    this.keys = [`${key}:leases`, `${key}:waiters`, `${key}:waiter-expiries`];
  }

  /**
   * Returns undefined if no lease is free. A caller that polls passes `priority`: free leases then go to
   * the lowest number, and among equals to the process that has waited longest.
   */
  async tryAcquire(priority?: number): Promise<Lease | undefined> {
    const id = randomUUID();
    const scriptArguments = [id, String(this.limit), this.waiterId, String(priority ?? '')];
    if ((await this.runScript(ACQUIRE_SCRIPT, scriptArguments)) === 0) return undefined;
    // A renewal also registers a lease that Redis has lost, or never saw.
    const timer = setInterval(
      () => void this.runScript(READ_TIME + STORE_LEASE, [id]),
      RENEWAL_INTERVAL_MS,
    ).unref();
    return {
      release: () => {
        clearInterval(timer);
        void this.runScript("redis.call('ZREM', KEYS[1], ARGV[1])", [id]);
      },
    };
  }

  private async runScript(script: string, scriptArguments: string[]): Promise<unknown> {
    if (!this.redis.isAvailable) return undefined;
    return this.redis.client
      .eval(script, { keys: this.keys, arguments: scriptArguments })
      .catch(() => undefined);
  }
}
