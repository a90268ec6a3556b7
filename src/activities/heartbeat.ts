import type { Context } from '@temporalio/activity';
import { randomBytes } from 'node:crypto';
import { getSafeMessage, redactScopedSecrets } from '../core/redaction';
import { createBoundedSuccess } from '../core/tool-result';
import { HeartbeatTransport } from '../streaming/heartbeat-transport';
import type { RedisPublisher } from '../streaming/redis-publisher';
import { getTextLength, sliceProgress, type Progress, type ProgressTransport } from '../streaming/transport';
import { serializeJson } from './to-json';
import { getWorkflowExecution } from './workflow-execution';

/** Also the maximum latency of a cancellation, which arrives in a heartbeat's response. */
const HEARTBEAT_INTERVAL_MS = 4_250;
/** After `expectCancellation`, the interval doubles from this value to `maxIntervalMs`. */
const CANCELLATION_INTERVAL_MS = 100;
const WINDOW_CHARS = 4_000;

const MAX_PROGRESS_CHARS = 4_000;

const runningHeartbeats = new Set<Heartbeat>();

/** Sends an activity's heartbeats and its progress. Each heartbeat is a billable action, so a short activity sends none. */
export class Heartbeat {
  private readonly transport: ProgressTransport;
  private timer?: NodeJS.Timeout;
  private readonly maxIntervalMs: number;
  private intervalMs: number;
  private progress?: Progress;
  private progressTime = 0;

  constructor(
    private readonly activity: Context,
    publisher?: RedisPublisher,
  ) {
    const { activityId, attempt, isLocal, workflowExecution, heartbeatTimeoutMs } = activity.info;
    // Release 0.1.0 schedules activities with a heartbeat timeout of 5 s.
    this.maxIntervalMs = Math.min(HEARTBEAT_INTERVAL_MS, (heartbeatTimeoutMs || Infinity) / 2);
    this.intervalMs = this.maxIntervalMs;
    this.transport = new HeartbeatTransport((progress) => this.sendHeartbeat(progress));
    if (publisher && workflowExecution) {
      const { workflowId, runId } = getWorkflowExecution(activity);
      const source = { runId, activityId, attempt, isLocal };
      this.transport = publisher.createTransport(workflowId, source, this.transport);
    }
    runningHeartbeats.add(this);
    this.scheduleHeartbeat();
  }

  /** Makes this process's activities of run `runId` heartbeat early. The cancellation may not be committed yet. */
  static expectCancellation(runId: string): void {
    for (const heartbeat of runningHeartbeats) {
      if (heartbeat.activity.info.workflowExecution?.runId !== runId) continue;
      heartbeat.intervalMs = CANCELLATION_INTERVAL_MS;
      heartbeat.scheduleHeartbeat();
    }
  }

  /** Restarts the streamed text under a new attempt id, from which readers detect the restart. */
  startStream(step: number): { attempt: string; onText: (delta: string) => void } {
    const isLocal = this.activity.info.isLocal || undefined;
    const stream = {
      step,
      attempt: randomBytes(4).toString('hex'),
      time: this.advanceTime(),
      isLocal,
      offset: 0,
    };
    let text = '';
    return { attempt: stream.attempt, onText: (delta) => this.publish({ ...stream, text: (text += delta) }) };
  }

  /** Never throws, since it may be called in the middle of a write. A reader sees only the latest value. */
  reportToolProgress(callId: string, value: unknown): void {
    // Readers could not tell when a local activity has ended.
    if (this.activity.info.isLocal) return;
    try {
      const { text } = serializeJson(value, MAX_PROGRESS_CHARS + 1, redactScopedSecrets);
      const { data } = createBoundedSuccess(text, false, MAX_PROGRESS_CHARS);
      this.publish({ callId, id: randomBytes(4).toString('hex'), time: this.advanceTime(), progress: data });
    } catch (error) {
      this.activity.log.warn('reportProgress got a value that is not JSON', { error: getSafeMessage(error) });
    }
  }

  stop(): void {
    runningHeartbeats.delete(this);
    clearTimeout(this.timer);
    this.transport.close();
  }

  /** Strictly increasing, so that it orders two reports of one millisecond. */
  private advanceTime(): number {
    return (this.progressTime = Math.max(Date.now(), this.progressTime + 0.001));
  }

  private publish(progress: Progress): void {
    if (runningHeartbeats.has(this)) this.transport.send((this.progress = progress));
  }

  private scheduleHeartbeat(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.sendHeartbeat(this.progress), this.intervalMs);
    this.intervalMs = Math.min(2 * this.intervalMs, this.maxIntervalMs);
  }

  private sendHeartbeat(progress: Progress | undefined): void {
    if (this.activity.info.isLocal) return;
    this.scheduleHeartbeat();
    this.activity.heartbeat(
      progress && sliceProgress(progress, Math.max(0, getTextLength(progress) - WINDOW_CHARS)),
    );
  }
}
