import type { RedisConnection } from './redis-connection';

interface ChannelListener {
  onMessage(data: Buffer): void;
  /** Also called after each reconnection. Earlier messages are lost. */
  onSubscribed?(): void;
  onDisconnected?(): void;
}

/** One connection for all of a worker's or client's subscriptions. A channel has one listener. */
export class RedisSubscriber {
  private readonly connection: RedisConnection;
  private readonly listeners = new Map<string, ChannelListener>();

  constructor(redis: RedisConnection) {
    this.connection = redis.duplicate();
    this.connection.client
      .on('ready', () => this.listeners.forEach((_, channel) => void this.sendSubscribe(channel)))
      .on('error', () => this.listeners.forEach((listener) => listener.onDisconnected?.()));
  }

  subscribe(channel: string, listener: ChannelListener): Disposable {
    this.listeners.set(channel, listener);
    const subscribed = this.sendSubscribe(channel);
    return {
      [Symbol.dispose]: () => {
        this.listeners.delete(channel);
        // node-redis loses a later subscription if it unsubscribes while an earlier one is unconfirmed.
        void subscribed.then(() => this.unsubscribeIfUnused(channel));
      },
    };
  }

  close(): void {
    this.listeners.clear();
    this.connection.close();
  }

  /** After a failure, the next `ready` event repeats it. */
  private async sendSubscribe(channel: string): Promise<void> {
    const { client } = this.connection;
    if (!client.isReady) return;
    await client.subscribe(channel, this.dispatchMessage, true).then(
      () => this.listeners.get(channel)?.onSubscribed?.(),
      () => undefined,
    );
  }

  private unsubscribeIfUnused(channel: string): void {
    const { client } = this.connection;
    if (client.isReady && !this.listeners.has(channel)) client.unsubscribe(channel).catch(() => undefined);
  }

  private readonly dispatchMessage = (data: Buffer, channelName: Buffer): void => {
    const channel = channelName.toString();
    this.listeners.get(channel)?.onMessage(data);
    // node-redis restores a subscription that ended during an outage.
    this.unsubscribeIfUnused(channel);
  };
}
