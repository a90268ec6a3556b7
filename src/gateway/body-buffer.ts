import { Semaphore, withTimeout, type SemaphoreInterface } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import { getIdPrefix, type Owner } from './ids';
import { Problem } from './problem';

/** The semaphores count blocks, because a release takes time in proportion to the capacity. */
const BLOCK_BYTES = 65_536;
/** Below the 60 s timeout of many proxies. */
const QUEUE_TIMEOUT_MS = 45_000;
const RETRY_AFTER_SECONDS = 5;

/** Bounds the total size of the request bodies in memory. A queued request's body stays unread. */
export class BodyBuffer {
  private readonly total: SemaphoreInterface;
  private readonly userSemaphores = new LRUCache<string, Semaphore>({ max: 10_000 });
  private readonly totalBlocks: number;
  /** Half of the total, so that one user's stalled uploads block no other user. */
  private readonly userBlocks: number;

  constructor(capacityBytes: number) {
    this.totalBlocks = Math.ceil(capacityBytes / BLOCK_BYTES);
    this.userBlocks = Math.ceil(this.totalBlocks / 2);
    this.total = new Semaphore(this.totalBlocks);
  }

  /** Runs `action` with `bytes` reserved. A body of at most one block is never queued. */
  async runWithReservation(owner: Owner, bytes: number, action: () => Promise<unknown>): Promise<unknown> {
    if (bytes <= BLOCK_BYTES) return action();
    const deadline = Date.now() + QUEUE_TIMEOUT_MS;
    const addDeadline = (semaphore: SemaphoreInterface): SemaphoreInterface =>
      withTimeout(
        semaphore,
        Math.max(1, deadline - Date.now()),
        new Problem('too_many_uploads', undefined, RETRY_AFTER_SECONDS),
      );
    const scope = getIdPrefix(owner);
    const userSemaphore = this.userSemaphores.get(scope) ?? new Semaphore(this.userBlocks);
    this.userSemaphores.set(scope, userSemaphore);
    const blocks = Math.ceil(bytes / BLOCK_BYTES);
    return addDeadline(userSemaphore).runExclusive(
      () => addDeadline(this.total).runExclusive(action, Math.min(blocks, this.totalBlocks)),
      Math.min(blocks, this.userBlocks),
    );
  }
}
