import type { RedisConnection } from './redis-connection';
import type { RedisMessage, RedisMessageFormat } from './redis-messages';
import { RedisSubscriber } from './redis-subscriber';

const MIN_RESEND_INTERVAL_MS = 250;

interface MessageListener {
  onMessage(message: RedisMessage): void;
  /** Messages may have been lost. */
  onInterrupted(): void;
}

export interface MessageSubscription extends Disposable {
  /** Asks the workers for the conversation's progress from its start. Throttled. */
  requestResend(): void;
}

/** A client's side of Redis streaming. It opens its subscriber connection on first use. */
export class RedisReceiver {
  private subscriber?: RedisSubscriber;
  private isClosed = false;

  constructor(
    private readonly redis: RedisConnection,
    private readonly format: RedisMessageFormat,
  ) {}

  subscribe(conversationId: string, listener: MessageListener): MessageSubscription | undefined {
    if (this.isClosed) return undefined;
    const { redis, format } = this;
    let requestedAt = -Infinity;
    let decoding = Promise.resolve();
    const sendResendRequest = (): void => {
      requestedAt = performance.now();
      if (redis.isAvailable)
        redis.client.publish(format.resendChannel, conversationId).catch(() => undefined);
    };
    const subscription = (this.subscriber ??= new RedisSubscriber(redis)).subscribe(
      format.getChannel(conversationId),
      {
        onSubscribed: sendResendRequest,
        onDisconnected: () => listener.onInterrupted(),
        onMessage(data) {
          // In order, since codecs are asynchronous. A poll reports a missing key to the reader.
          decoding = decoding
            .then(async () => listener.onMessage(await format.decodeMessage(conversationId, data)))
            .catch(() => listener.onInterrupted());
        },
      },
    );
    return {
      ...subscription,
      requestResend() {
        if (performance.now() - requestedAt > MIN_RESEND_INTERVAL_MS) sendResendRequest();
      },
    };
  }

  close(): void {
    this.isClosed = true;
    this.subscriber?.close();
  }
}
