import type { RedisClientType } from '@redis/client';
import { once } from 'node:events';

const PING_INTERVAL_MS = 1_000;
/** A server that has not answered a ping for this long counts as unavailable. */
const MAX_SILENCE_MS = 3_000;
const MAX_RECONNECT_DELAY_MS = 1_000;
const MAX_QUEUED_COMMANDS = 20_000;

/** A connection to Redis or Valkey that reconnects in the background. While it is down, commands reject at once. */
export class RedisConnection implements Disposable {
  /** A node-redis client. For `rate-limiter-flexible`, pass it with `useRedisPackage: true`. */
  readonly client: RedisClientType;
  /** Resolves when the first attempt to connect has succeeded or failed. */
  readonly firstAttempt: Promise<void>;
  readonly #url: string;
  private answeredAt = 0;
  private hasWarned = false;

  /** `onWarning` is called once for each outage. Its message never holds the URL's credentials. */
  constructor(
    url: string,
    private readonly onWarning: (message: string) => void = () => {},
  ) {
    this.#url = url;
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only when used
    const { createClient } = require('@redis/client') as typeof import('@redis/client');
    this.client = createClient({
      url,
      disableOfflineQueue: true,
      commandsQueueMaxLength: MAX_QUEUED_COMMANDS,
      maintNotifications: 'disabled',
      pingInterval: PING_INTERVAL_MS,
      socket: {
        socketTimeout: MAX_SILENCE_MS + PING_INTERVAL_MS,
        reconnectStrategy: (retryCount) => Math.min(50 * 2 ** retryCount, MAX_RECONNECT_DELAY_MS),
      },
    });
    this.client
      .on('ready', () => ([this.answeredAt, this.hasWarned] = [performance.now(), false]))
      .on('ping-interval', () => (this.answeredAt = performance.now()))
      .on('error', (error: Error) => this.warnOfOutage(error));
    this.firstAttempt = once(this.client, 'ready').then(
      () => undefined,
      () => undefined,
    );
    // Rejects only after `close`.
    this.client.connect().catch(() => undefined);
  }

  /** Check it before each command: one that is sent to an unresponsive server waits for the socket's timeout. */
  get isAvailable(): boolean {
    return this.client.isReady && performance.now() - this.answeredAt < MAX_SILENCE_MS;
  }

  /** Another connection to the same server, which reports no outage. The caller closes it. */
  duplicate(): RedisConnection {
    return new RedisConnection(this.#url);
  }

  close(): void {
    this.hasWarned = true;
    if (this.client.isOpen) this.client.destroy();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  private warnOfOutage(error: NodeJS.ErrnoException): void {
    if (this.hasWarned) return;
    this.hasWarned = true;
    // A server's error reply can quote the arguments of the handshake, so only its code is reported.
    const reason = error.code ?? /^[A-Z]{3,}\b/.exec(error.message)?.[0] ?? error.constructor.name;
    this.onWarning(
      `Redis at ${new URL(this.#url).host} is unavailable (${reason}). Perdure continues without it, and reconnects in the background. Check PERDURE_REDIS_URL and the server.`,
    );
  }
}
