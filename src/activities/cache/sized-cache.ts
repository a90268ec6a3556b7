import { LRUCache } from 'lru-cache';

const VALUE_OVERHEAD_BYTES = 200;
const PART_OVERHEAD_BYTES = 100;

/** An LRU cache that is bounded by the approximate size of its values. With `maxBytes` 0, it stores nothing. */
export class SizedCache {
  private readonly cache?: LRUCache<string, object>;
  /** Parts are immutable and shared between values, so each is serialized once. */
  private readonly partSizes = new WeakMap<object, number>();

  constructor(maxBytes: number) {
    if (maxBytes > 0) this.cache = new LRUCache({ maxSize: maxBytes });
  }

  get<Value extends object>(key: string): Value | undefined {
    return this.cache?.get(key) as Value | undefined;
  }

  /** The size of `value` is the sum of the sizes of `parts`. */
  set(key: string, value: object, parts: readonly object[] = [value]): void {
    this.cache?.set(key, value, {
      size: parts.reduce((sum: number, part) => sum + this.getPartSize(part), VALUE_OVERHEAD_BYTES),
    });
  }

  /** Deletes `key`, and returns its value. */
  remove<Value extends object>(key: string): Value | undefined {
    const value = this.get<Value>(key);
    this.cache?.delete(key);
    return value;
  }

  /** Avoids serializing a large `part` whose size is known. */
  setPartSize(part: object, bytes: number): void {
    this.partSizes.set(part, bytes);
  }

  private getPartSize(part: object): number {
    return this.partSizes.getOrInsertComputed(part, () => JSON.stringify(part).length + PART_OVERHEAD_BYTES);
  }
}
