import type { RedisConnection } from './redis-connection';
import type { ActivityAttempt, LogNotice, RedisMessage, RedisMessageFormat } from './redis-messages';
import { RedisSubscriber } from './redis-subscriber';
import {
  getTextLength,
  isStreamProgress,
  sliceProgress,
  type Progress,
  type ProgressTransport,
} from './transport';

/** The messages of one interval share a write to the socket. */
const BATCH_INTERVAL_MS = 5;
/** Progress that no subscriber has received within this time goes to the fallback transport. */
const DELIVERY_TIMEOUT_MS = 400;

/** A worker's side of Redis streaming. */
export class RedisPublisher implements Disposable {
  private readonly subscriber: RedisSubscriber;
  /** By conversation id. */
  private readonly transports = new Map<string, Set<RedisTransport>>();
  /** By conversation id, or by transport. */
  private readonly batch = new Map<string | RedisTransport, () => Promise<unknown>>();

  constructor(
    private readonly redis: RedisConnection,
    private readonly format: RedisMessageFormat,
  ) {
    this.subscriber = new RedisSubscriber(redis);
    this.subscriber.subscribe(format.resendChannel, {
      onMessage: (id) => this.transports.get(id.toString())?.forEach((transport) => transport.resend()),
    });
  }

  get isAvailable(): boolean {
    return this.redis.isAvailable;
  }

  createTransport(
    conversationId: string,
    source: ActivityAttempt,
    fallback: ProgressTransport,
  ): ProgressTransport {
    const siblings = this.transports.getOrInsertComputed(conversationId, () => new Set());
    const transport = new RedisTransport(this, conversationId, source, fallback, () => {
      siblings.delete(transport);
      if (siblings.size === 0) this.transports.delete(conversationId);
    });
    siblings.add(transport);
    return transport;
  }

  announceLogGrowth(conversationId: string, notice: LogNotice): void {
    this.addToBatch(conversationId, () => this.publish(conversationId, { type: 'log', ...notice }));
  }

  /** `flush` replaces an earlier one with the same `key`. It must not reject. */
  addToBatch(key: string | RedisTransport, flush: () => Promise<unknown>): void {
    if (this.batch.size === 0) setTimeout(() => this.flushBatch(), BATCH_INTERVAL_MS);
    this.batch.set(key, flush);
  }

  /** Whether a subscriber received `message`. Never rejects. */
  async publish(conversationId: string, message: RedisMessage): Promise<boolean> {
    if (!this.isAvailable) return false;
    try {
      const data = await this.format.encodeMessage(conversationId, message);
      return (await this.redis.client.publish(this.format.getChannel(conversationId), data)) > 0;
    } catch {
      return false;
    }
  }

  [Symbol.dispose](): void {
    this.subscriber.close();
  }

  private flushBatch(): void {
    const flushes = [...this.batch.values()];
    this.batch.clear();
    for (const flush of flushes) void flush();
  }
}

/** Publishes new text only. It also uses `fallback` while Redis is down or has no subscriber, since a reader may be polling. */
class RedisTransport implements ProgressTransport {
  private latest?: Progress;
  private published?: { attempt: string; length: number };
  private deliveryTimer?: NodeJS.Timeout;
  private isUndelivered = false;
  private hasUnpublished = false;
  private isPublishing = false;
  private isClosed = false;

  constructor(
    private readonly publisher: RedisPublisher,
    private readonly conversationId: string,
    private readonly source: ActivityAttempt,
    private readonly fallback: ProgressTransport,
    private readonly onClose: () => void,
  ) {}

  send(progress: Progress): void {
    this.latest = progress;
    if (this.isUndelivered || !this.publisher.isAvailable) this.fallback.send(progress);
    this.schedulePublish();
  }

  /** Publishes the text from its start, for a reader that has joined or has missed a message. */
  resend(): void {
    this.published = undefined;
    this.schedulePublish();
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.deliveryTimer);
    this.fallback.close();
    this.onClose();
  }

  /** One message is in flight at a time, which keeps the order and bounds the memory. */
  private schedulePublish(): void {
    this.hasUnpublished = true;
    if (!this.isPublishing) this.publisher.addToBatch(this, () => this.publishLatest());
  }

  private async publishLatest(): Promise<void> {
    const { latest, published, source } = this;
    const attempt = latest && isStreamProgress(latest) ? latest.attempt : '';
    const progress = latest && sliceProgress(latest, published?.attempt === attempt ? published.length : 0);
    this.published = latest && { attempt, length: getTextLength(latest) };
    [this.hasUnpublished, this.isPublishing] = [false, true];
    if (latest && !this.isClosed)
      this.deliveryTimer ??= setTimeout(() => this.startFallback(), DELIVERY_TIMEOUT_MS);
    if (await this.publisher.publish(this.conversationId, { type: 'progress', source, progress })) {
      clearTimeout(this.deliveryTimer);
      [this.deliveryTimer, this.isUndelivered] = [undefined, false];
    }
    this.isPublishing = false;
    if (this.hasUnpublished) this.schedulePublish();
  }

  private startFallback(): void {
    this.isUndelivered = true;
    this.fallback.send(this.latest!);
  }
}
