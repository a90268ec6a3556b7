/** A delay that `notify` ends. A notification since the last `reset` ends the next delay at once. */
export class Wakeup {
  private isNotified = false;
  private endDelay?: () => void;

  notify(): void {
    this.isNotified = true;
    this.endDelay?.();
  }

  reset(): void {
    this.isNotified = false;
  }

  async wait(timeoutMs: number): Promise<void> {
    if (this.isNotified) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    this.endDelay = resolve;
    const timer = setTimeout(resolve, timeoutMs).unref();
    await promise;
    clearTimeout(timer);
  }
}
