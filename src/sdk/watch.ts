import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { EventEmitter, once } from 'node:events';
import type { BlobStore } from '../storage/blob-store';
import { LogReader } from '../storage/log-reader';
import { ProgressMerger, type CurrentProgress } from '../streaming/progress-merger';
import type { LogNotice, RedisMessage } from '../streaming/redis-messages';
import type { MessageSubscription, RedisReceiver } from '../streaming/redis-receiver';
import { isWorkflowClosed } from './conversation-info';
import { decodeHeartbeats, isActivityRunning } from './pending-activities';
import { SharedPages } from './shared-pages';

const MIN_INTERVAL_MS = 20;
const MAX_ACTIVE_INTERVAL_MS = 100;
const MAX_IDLE_INTERVAL_MS = 2_000;
/** While Redis delivers. It finds what no message announces: a termination, or a worker that has lost Redis. */
const FALLBACK_INTERVAL_MS = 3_000;
/** How long the log query waits for a pending workflow task, after which it would be needed again. */
const MAX_QUERY_DELAY_MS = 250;
/** For all conversations that one client watches. */
const MAX_POLLS_PER_SECOND = 200;

export interface Snapshot extends CurrentProgress {
  /** Changes whenever the log may have. */
  version: string;
  closed: boolean;
  description: WorkflowExecutionDescription;
  /** Readers of the same version share their queries. */
  pages: SharedPages;
}

export interface Subscription extends Disposable {
  waitForSnapshot: Watch['waitForSnapshot'];
}

/** Watches each conversation once, however many readers it has, by polls and by `receiver`. Neither adds to history. */
export class Watchers {
  private readonly watches = new Map<string, Watch>();

  constructor(
    private readonly client: Client,
    private readonly blobStore: BlobStore,
    private readonly receiver?: RedisReceiver,
  ) {}

  subscribe(conversationId: string): Subscription {
    const watch = this.watches.getOrInsertComputed(
      conversationId,
      () =>
        new Watch(this.client, this.blobStore, this.receiver, conversationId, () =>
          this.computeMinIntervalMs(),
        ),
    );
    watch.readerCount++;
    watch.triggerPoll();
    return {
      waitForSnapshot: (previous, signal) => watch.waitForSnapshot(previous, signal),
      [Symbol.dispose]: () => {
        if (--watch.readerCount > 0) return;
        this.watches.delete(conversationId);
        watch.stop();
      },
    };
  }

  /** Polls immediately. Call it after this process has changed the conversation. */
  triggerPoll(conversationId: string): void {
    this.watches.get(conversationId)?.triggerPoll();
  }

  close(): void {
    for (const watch of this.watches.values()) watch.stop();
    this.receiver?.close();
  }

  /** The interval that keeps the total rate under `MAX_POLLS_PER_SECOND`. An idle watch has a weight of 0.1. */
  private computeMinIntervalMs(): number {
    let totalWeight = 0;
    for (const watch of this.watches.values())
      totalWeight += watch.intervalMs / MAX_IDLE_INTERVAL_MS < 0.5 ? 1 : 0.1;
    return (1_000 * totalWeight) / MAX_POLLS_PER_SECOND;
  }
}

class Watch {
  readerCount = 0;
  intervalMs = MIN_INTERVAL_MS;
  /** `poll` for each poll, and `snapshot` for messages too. */
  private readonly events = new EventEmitter().setMaxListeners(0).on('error', () => undefined);
  private readonly merger = new ProgressMerger();
  private readonly messages?: MessageSubscription;
  private latest?: Snapshot;
  private changedAt = Date.now();
  private queryDelayedSince?: number;
  /** Workers send a notice before its workflow task is committed, so polls continue until it is. */
  private uncommittedNotice?: LogNotice;
  private timer?: NodeJS.Timeout;
  private hasNewReader = false;
  private isRedisDelivering = false;
  private isPolling = false;
  private isPollDue = false;
  private isStopped = false;

  constructor(
    private readonly client: Client,
    private readonly blobStore: BlobStore,
    receiver: RedisReceiver | undefined,
    private readonly conversationId: string,
    private readonly computeMinIntervalMs: () => number,
  ) {
    this.messages = receiver?.subscribe(conversationId, {
      onMessage: (message) => this.handleMessage(message),
      onInterrupted: () => {
        if (this.isRedisDelivering) this.triggerPoll();
        this.isRedisDelivering = false;
      },
    });
  }

  /** A snapshot newer than `previous`. A reader's first snapshot is from a poll that starts after this call. */
  async waitForSnapshot(previous: Snapshot | undefined, signal?: AbortSignal): Promise<Snapshot> {
    if (this.isStopped) throw new Error('The client is closed.');
    if (previous && this.latest && this.latest !== previous) return this.latest;
    if (!previous) {
      this.hasNewReader = true;
      if (this.isPolling) await once(this.events, 'poll', { signal });
    }
    return ((await once(this.events, previous ? 'snapshot' : 'poll', { signal })) as [Snapshot])[0];
  }

  triggerPoll(): void {
    this.changedAt = Date.now();
    if (this.isPollDue) return;
    this.isPollDue = true;
    if (!this.isPolling) this.schedulePoll(0);
  }

  stop(): void {
    if (!this.isStopped) this.messages?.[Symbol.dispose]();
    this.isStopped = true;
    clearTimeout(this.timer);
    this.events.emit('error', new Error('The client is closed.'));
  }

  private handleMessage(message: RedisMessage): void {
    this.isRedisDelivering = true;
    if (message.type === 'log') {
      this.uncommittedNotice = message;
      return this.triggerPoll();
    }
    const outcome = message.progress && this.merger.addMessage(message.source, message.progress);
    if (outcome === 'gap') this.messages?.requestResend();
    else if (outcome === 'unconfirmed') this.triggerPoll();
    else if (outcome && this.latest)
      this.events.emit('snapshot', (this.latest = { ...this.latest, ...this.merger.getCurrent() }));
  }

  private schedulePoll(delayMs: number): void {
    clearTimeout(this.timer);
    if (!this.isStopped) this.timer = setTimeout(() => void this.poll(), delayMs);
  }

  private async poll(): Promise<void> {
    let snapshot: Snapshot | undefined;
    [this.isPolling, this.isPollDue] = [true, false];
    try {
      snapshot = await this.fetchSnapshot();
      const { version, progress } = this.latest ?? {};
      if (snapshot.version !== version || snapshot.progress?.text !== progress?.text)
        this.changedAt = Date.now();
      // A message may have arrived since `fetchSnapshot` returned.
      this.latest = { ...snapshot, ...this.merger.getCurrent() };
      this.events.emit('poll', this.latest);
      this.events.emit('snapshot', this.latest);
    } catch (error) {
      this.events.emit('error', error);
    }
    this.isPolling = false;
    this.intervalMs = this.computeIntervalMs(snapshot);
    this.schedulePoll(this.isPollDue ? 0 : Math.max(this.intervalMs, this.computeMinIntervalMs()));
  }

  /** `snapshot` is undefined after a failed poll. */
  private computeIntervalMs(snapshot: Snapshot | undefined): number {
    const isSettled = snapshot && !this.uncommittedNotice && this.queryDelayedSince === undefined;
    if (this.isRedisDelivering && isSettled) return FALLBACK_INTERVAL_MS;
    const unchangedMs = Date.now() - this.changedAt;
    const intervalMs = snapshot?.description.raw.pendingActivities?.length
      ? Math.min(MAX_ACTIVE_INTERVAL_MS, unchangedMs / 20)
      : Math.min(MAX_IDLE_INTERVAL_MS, unchangedMs / 4);
    return Math.max(MIN_INTERVAL_MS, intervalMs);
  }

  private async fetchSnapshot(): Promise<Snapshot> {
    const { client, conversationId, latest, hasNewReader, uncommittedNotice: notice } = this;
    this.hasNewReader = false;
    const applyPoll = this.merger.beginPoll();
    const description = await client.workflow.getHandle(conversationId).describe();
    const { runId, historyLength, raw } = description;
    const heartbeats = await decodeHeartbeats(client, description);
    if (applyPoll(heartbeats, (source) => isActivityRunning(description, source)))
      this.isRedisDelivering = false;
    const isCommitted = notice?.runId !== runId || historyLength > notice.historyLength;
    if (isCommitted && this.uncommittedNotice === notice) this.uncommittedNotice = undefined;

    const current = { ...this.merger.getCurrent(), closed: isWorkflowClosed(description), description };
    const version = `${runId}:${historyLength}`;
    // Progress follows the entries before it, and a new reader needs the present log.
    const needsLog = hasNewReader || current.closed || current.progress || current.toolProgress.length > 0;
    if (latest && version !== latest.version && raw.pendingWorkflowTask && !needsLog) {
      if (Date.now() - (this.queryDelayedSince ??= Date.now()) < MAX_QUERY_DELAY_MS)
        return { ...latest, ...current };
    }
    this.queryDelayedSince = undefined;
    if (version === latest?.version) return { ...latest, ...current };
    const pages = new SharedPages(new LogReader(client, this.blobStore, conversationId));
    return { ...current, version, pages };
  }
}
