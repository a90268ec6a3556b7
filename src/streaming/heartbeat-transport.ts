import type { Progress, ProgressTransport } from './transport';

/** The interval doubles up to `STEADY_INTERVAL_MS`. Each heartbeat is a write, and a billable action. */
const FIRST_INTERVAL_MS = 50;
const STEADY_INTERVAL_MS = 250;
/** For all streams of this process together. */
const MAX_HEARTBEATS_PER_SECOND = 200;

const activeTransports = new Set<HeartbeatTransport>();

/** Sends the first progress at once, and throttles the rest. Readers poll for it. */
export class HeartbeatTransport implements ProgressTransport {
  private throttleTimer?: NodeJS.Timeout;
  private intervalMs = FIRST_INTERVAL_MS;
  private unsentProgress?: Progress;

  constructor(private readonly sendHeartbeat: (progress: Progress) => void) {}

  send(progress: Progress): void {
    this.unsentProgress = progress;
    if (!this.throttleTimer) this.flushProgress();
  }

  close(): void {
    clearTimeout(this.throttleTimer);
    activeTransports.delete(this);
  }

  private flushProgress(): void {
    const progress = this.unsentProgress;
    this.unsentProgress = this.throttleTimer = undefined;
    if (!progress) return this.close();
    activeTransports.add(this);
    const delayMs = Math.max(this.intervalMs, (1_000 * activeTransports.size) / MAX_HEARTBEATS_PER_SECOND);
    this.intervalMs = Math.min(2 * this.intervalMs, STEADY_INTERVAL_MS);
    this.throttleTimer = setTimeout(() => this.flushProgress(), delayMs);
    this.sendHeartbeat(progress);
  }
}
