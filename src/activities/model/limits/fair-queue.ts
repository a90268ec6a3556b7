export interface QueueItem {
  /** A lower number goes first. */
  priority: number;
  tenant?: string;
}

/** Orders items by priority, then round-robin between tenants, then by arrival. */
export class FairQueue<Item extends QueueItem> {
  private readonly priorities = new Map<number, Map<string | undefined, Set<Item>>>();

  add(item: Item): void {
    const tenants = this.priorities.getOrInsertComputed(item.priority, () => new Map());
    tenants.getOrInsertComputed(item.tenant, () => new Set()).add(item);
  }

  peek(): Item | undefined {
    const tenants = this.priorities.get(Math.min(...this.priorities.keys()));
    return tenants?.values().next().value?.values().next().value;
  }

  /** Returns whether `item` was queued. With `wasServed`, its tenant moves behind the others. */
  delete(item: Item, wasServed = false): boolean {
    const tenants = this.priorities.get(item.priority);
    const items = tenants?.get(item.tenant);
    if (!tenants || !items?.delete(item)) return false;
    if (wasServed || items.size === 0) tenants.delete(item.tenant);
    if (items.size > 0) tenants.set(item.tenant, items);
    if (tenants.size === 0) this.priorities.delete(item.priority);
    return true;
  }
}
