const MAX_ITEM_COUNT = 1_000;
/** After a workflow reset, an item can be pending again. */
const MAX_AGE_MS = 10_000;

/** The inbox items that this client decided or resolved last. Its pages omit them, although the visibility store lags. */
export class SettledItems {
  private readonly settledAt = new Map<string, number>();

  add(conversationId: string, id: string): void {
    this.settledAt.set(`${conversationId}/${id}`, Date.now());
    if (this.settledAt.size > MAX_ITEM_COUNT) this.settledAt.delete(this.settledAt.keys().next().value!);
  }

  has(conversationId: string, id: string): boolean {
    return Date.now() - (this.settledAt.get(`${conversationId}/${id}`) ?? 0) < MAX_AGE_MS;
  }
}
