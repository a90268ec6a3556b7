import type { CallToolResult } from '@modelcontextprotocol/client';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { computeDigest } from '../agents/digest';
import { ToolError, type ToolRun } from '../agents/tool';
import type { SourceLog } from '../agents/tool-source';
import { redactJson, redactSecrets } from '../core/redaction';
import { truncateText } from '../core/text';
import { ServerCredentials } from './credentials';
import { describeError, getRejection } from './errors';
import type { Endpoint } from './options';
import { Session, type Definition } from './session';
import { createTransport } from './transport';

/** Tool definitions by name. The object identity changes only when the server's tools change. */
export type ToolListing = ReadonlyMap<string, Definition>;

/** Not every server sends a notification when its tools change. */
const REFRESH_INTERVAL_MS = 60_000;
/** Until a server first responds: the delay between attempts, and how long a turn waits for one. */
const RETRY_DELAY_MS = 2_000;
const MAX_STDERR_LINES = 10;

/** A worker's connection to one MCP server. It opens a new session after each server restart. */
export class McpConnection {
  readonly credentials: ServerCredentials;
  private listing?: ToolListing;
  private session?: Session;
  private readonly sessions = new Set<Session>();
  private refreshPromise?: Promise<Session>;
  private isRefreshQueued = false;
  private refreshedAt = 0;
  private initialListingPromise?: Promise<unknown>;
  private isClosed = false;
  private stderr: string[] = [];
  private readonly reportedProblems = new Set<string>();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly log: SourceLog,
  ) {
    this.credentials = new ServerCredentials(endpoint);
  }

  /** Only the first attempt is awaited in full, so that an unresponsive server does not delay every turn. */
  async getListing(): Promise<ToolListing | undefined> {
    if (
      !this.refreshPromise &&
      Date.now() - this.refreshedAt > (this.listing ? REFRESH_INTERVAL_MS : RETRY_DELAY_MS)
    ) {
      const attempt = this.refresh().catch(() => undefined);
      this.initialListingPromise = this.initialListingPromise
        ? Promise.race([attempt, delay(RETRY_DELAY_MS, 0, { ref: false })])
        : attempt;
    }
    if (!this.listing) await this.initialListingPromise;
    return this.listing;
  }

  /** Throws a `ToolError` only where the server cannot have acted. */
  async callTool(
    definition: Definition,
    input: Record<string, unknown>,
    run: ToolRun<unknown>,
  ): Promise<CallToolResult> {
    const session = await this.getSession(run.signal);
    const current = this.listing?.get(definition.name);
    if (current !== definition && computeSignatureDigest(current) !== computeSignatureDigest(definition))
      throw new ToolError('not_started', 'The call did not run: the server has changed or removed the tool.');
    try {
      return await session.callTool(definition, input, run);
    } catch (error) {
      const rejection = getRejection(error, session.isModern);
      if (rejection?.endsSession) session.closeWhenIdle();
      // After a timeout, a refresh detects an unresponsive server and replaces its session.
      else if (run.signal.aborted) this.scheduleRefresh();
      // eslint-disable-next-line preserve-caught-error -- a cause reaches the model, and may hold the server's credentials
      if (!rejection) throw new Error(this.formatMessage(`failed: ${describeError(error)}`));
      throw new ToolError(
        rejection.type,
        this.formatMessage(`did not take the call: ${describeError(error)}`),
        rejection,
      );
    }
  }

  /** Logs each distinct `problem` once, until the server's tools or session change. */
  reportProblem(level: 'error' | 'warning', problem: string): void {
    if (this.reportedProblems.has(problem) || this.isClosed) return;
    this.reportedProblems.add(problem);
    this.log(level, this.formatMessage(problem));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.sessions].map((session) => session.close()));
  }

  private async getSession(signal: AbortSignal): Promise<Session> {
    if (this.session?.isUsable) return this.session;
    return this.refresh()
      .then((session) => (signal.throwIfAborted(), session))
      .catch((error: unknown) => {
        throw new ToolError('unavailable', this.formatMessage(`is unavailable: ${describeError(error)}`), {
          retry: true,
        });
      });
  }

  private scheduleRefresh(): void {
    if (this.refreshPromise) this.isRefreshQueued = true;
    else this.refresh().catch(() => undefined);
  }

  /** Connects if necessary, and lists the tools. Concurrent callers share one attempt. */
  private refresh(): Promise<Session> {
    return (this.refreshPromise ??= this.connectAndList().finally(() => {
      this.refreshPromise = undefined;
      this.refreshedAt = Date.now();
      if (!this.isRefreshQueued) return;
      this.isRefreshQueued = false;
      // The delay prevents a busy loop with a server that notifies a change at every listing.
      setTimeout(() => this.session?.isUsable && this.scheduleRefresh(), RETRY_DELAY_MS).unref();
    }));
  }

  private async connectAndList(): Promise<Session> {
    if (this.isClosed) throw new Error('The worker is stopping');
    const { connectTimeoutMs } = this.endpoint;
    const signal = AbortSignal.timeout(connectTimeoutMs);
    const timedOut = once(signal, 'abort').then(() => Promise.reject(signal.reason as Error));
    const openSession = this.session?.isUsable ? this.session : undefined;
    const session = openSession ?? this.createSession();
    try {
      const listed = (openSession ? Promise.resolve() : session.connect(signal)).then(() =>
        session.listTools(signal),
      );
      this.updateListing(await Promise.race([listed, timedOut]));
      return (this.session = session);
    } catch (error) {
      session.closeWhenIdle();
      if (openSession && getRejection(error, session.isModern)?.endsSession) return this.connectAndList();
      const cause = signal.aborted
        ? `No list of tools came within ${connectTimeoutMs} ms`
        : describeError(error);
      const stderrSuffix = this.stderr.length > 0 ? ` It printed:\n${this.stderr.join('\n')}` : '';
      if (!this.reportedProblems.has(cause))
        this.reportProblem('warning', `is unavailable: ${cause}.${stderrSuffix}`);
      this.reportedProblems.add(cause);
      throw new Error(cause, { cause: error });
    }
  }

  private createSession(): Session {
    this.stderr = [];
    const transport = createTransport(this.endpoint, this.credentials, (text) => {
      const line = truncateText(redactSecrets(text, this.credentials), 500);
      this.stderr = [...this.stderr, line].slice(-MAX_STDERR_LINES);
      this.log('debug', this.formatMessage(`printed: ${line}`));
    });
    const session: Session = new Session(transport, {
      onToolsChanged: () => session.isUsable && this.scheduleRefresh(),
      onClosed: () => this.sessions.delete(session),
    });
    this.sessions.add(session);
    return session;
  }

  private updateListing(definitions: Definition[]): void {
    const listing = new Map(redactJson(definitions, this.credentials).map((each) => [each.name, each]));
    const changed =
      computeDigest([...listing].sort(compareByName)) !== computeDigest([...(this.listing ?? [])]);
    if (changed || !this.session?.isUsable) this.reportedProblems.clear();
    // Sorted, since a server's order may vary, and the prompt cache needs the same bytes.
    if (changed || !this.listing) this.listing = new Map([...listing].sort(compareByName));
  }

  private formatMessage(text: string): string {
    return redactSecrets(`The MCP server "${this.endpoint.name}" ${text}`, this.credentials);
  }
}

function compareByName([first]: [string, unknown], [second]: [string, unknown]): number {
  return first < second ? -1 : 1;
}

/** Digests the fields of `definition` that determine a call's validation and effect. */
function computeSignatureDigest(definition: Definition | undefined): string {
  const { inputSchema, annotations } = definition ?? {};
  return computeDigest(inputSchema, annotations?.readOnlyHint, annotations?.idempotentHint);
}
