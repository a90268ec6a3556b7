import {
  Client,
  StreamableHTTPClientTransport,
  type CallToolResult,
  type Tool as Definition,
  type Transport,
} from '@modelcontextprotocol/client';
import { setTimeout as delay } from 'node:timers/promises';

export type { Definition };

const MAX_LIST_PAGES = 200;
/** The tool's timeout arrives as an abort signal. This disables the SDK's default timeout of one minute. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const TERMINATE_TIMEOUT_MS = 2_000;
const SUBSCRIBE_TIMEOUT_MS = 2_000;
const RESUBSCRIBE_DELAY_MS = 1_000;

/** One child process, or one HTTP session. It is never reopened. */
export class Session {
  /** False once the session accepts no new calls. */
  isUsable = true;
  private readonly client: Client;
  private activeCallCount = 0;
  private isSubscribed = false;
  private closePromise?: Promise<void>;

  constructor(
    private readonly transport: Transport,
    private readonly events: { onToolsChanged(): void; onClosed(): void },
  ) {
    // Over stdio, asking for the newest protocol would start the server twice.
    const mode = transport instanceof StreamableHTTPClientTransport ? 'auto' : 'legacy';
    this.client = new Client(
      { name: 'perdure', version: '1' },
      { listMaxPages: MAX_LIST_PAGES, versionNegotiation: { mode } },
    );
    this.client.setNotificationHandler('notifications/tools/list_changed', () => events.onToolsChanged());
    this.client.onclose = () => void this.close();
    // After a failed handshake the client closes the transport without awaiting it. Memoising the promise
    // lets `close` await the child's exit.
    const close = transport.close.bind(transport);
    let closed: Promise<void> | undefined;
    transport.close = () => (closed ??= Promise.resolve().then(close));
  }

  connect(signal: AbortSignal): Promise<void> {
    return this.client.connect(this.transport, { signal });
  }

  /** Whether the server speaks protocol 2026-07-28 or later. */
  get isModern(): boolean {
    return this.client.getProtocolEra() === 'modern';
  }

  async listTools(signal: AbortSignal): Promise<Definition[]> {
    await this.subscribeToToolChanges();
    return (await this.client.listTools(undefined, { signal, cacheMode: 'bypass' })).tools;
  }

  /** Sends the call once. */
  async callTool(
    { outputSchema, ...definition }: Definition,
    input: Record<string, unknown>,
    { signal, idempotencyKey }: { signal: AbortSignal; idempotencyKey: string },
  ): Promise<CallToolResult> {
    this.activeCallCount++;
    try {
      return await this.client.callTool(
        { name: definition.name, arguments: input, _meta: { 'perdure/idempotencyKey': idempotencyKey } },
        // Given `outputSchema`, the SDK would report a call that has run as a rejected request.
        { signal, timeout: NO_TIMEOUT_MS, toolDefinition: definition },
      );
    } finally {
      if (--this.activeCallCount === 0 && !this.isUsable) void this.close();
    }
  }

  /** Closes the session once its active calls complete. Aborting them would leave their outcomes unknown. */
  closeWhenIdle(): void {
    this.isUsable = false;
    if (this.activeCallCount === 0) void this.close();
  }

  close(): Promise<void> {
    this.isUsable = false;
    return (this.closePromise ??= this.closeTransport().finally(() => this.events.onClosed()));
  }

  /** A modern server notifies only subscribers. After a failure, the next listing tries again. */
  private async subscribeToToolChanges(): Promise<void> {
    if (this.isSubscribed || !this.isModern || !this.client.getServerCapabilities()?.tools?.listChanged)
      return;
    const subscription = await this.client
      .listen({ toolsListChanged: true }, { timeout: SUBSCRIBE_TIMEOUT_MS })
      .catch(() => undefined);
    this.isSubscribed = subscription !== undefined;
    void subscription?.closed.then(() => {
      this.isSubscribed = false;
      // A change may have been missed. The delay prevents a busy loop with a server that ends every stream.
      setTimeout(() => this.events.onToolsChanged(), RESUBSCRIBE_DELAY_MS).unref();
    });
  }

  private async closeTransport(): Promise<void> {
    const { transport } = this;
    if (transport instanceof StreamableHTTPClientTransport) {
      const termination = transport.terminateSession().catch(() => undefined);
      await Promise.race([termination, delay(TERMINATE_TIMEOUT_MS, undefined, { ref: false })]);
    }
    await transport.close();
  }
}
