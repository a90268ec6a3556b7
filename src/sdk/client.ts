import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import type { PayloadCodec } from '@temporalio/common';
import { randomUUID } from 'node:crypto';
import type { Agent } from '../agents/agent';
import { computeDigest } from '../agents/digest';
import type { UntypedContext } from '../agents/tool';
import { isPerdureError, PerdureError } from '../core/errors';
import type { AsJson, Json } from '../core/json';
import type { FileInput } from '../core/messages';
import type { Completion, CompletionReceipt } from '../core/pending-calls';
import type { SharedUsage } from '../core/shared-budget';
import type { TurnResult } from '../core/turn-result';
import { checkConversationId, parseStart } from '../core/validate';
import { CONVERSATION_WORKFLOW, START_REQUEST_ID, type StartInput } from '../core/wire';
import { prepareUpload } from '../storage/files';
import { readSharedUsage } from '../storage/shared-usage';
import type { RedisConnection } from '../streaming/redis-connection';
import { composeCodecs } from '../temporal/payloads';
import { registerSearchAttributes } from '../temporal/search-attributes';
import { completeCallback } from './completions';
import { Conversation } from './conversation';
import type { ConversationInfo, ReadError } from './conversation-info';
import { scanConversations } from './lists/conversations';
import type { ListFilter } from './lists/filter';
import { expandApprovals, readFullInbox } from './lists/full-inbox';
import { createStatusReader, scanInbox, type InboxEntry, type InboxFilter } from './lists/inbox';
import { readPage, type Page, type PageOptions } from './lists/page';
import { checkOptions } from './options';
import { createStartOptions } from './start-options';
import type { ClientTransport } from './transport';
import { waitForFinalResult, Turn } from './turn';
import { removeFilesIfStartRejected, submitWithFiles } from './uploads';
import { listPollerKeyErrors } from './worker-check';

/** An agent's name, or the agent itself for typed context and output. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- the parsed context is the worker's concern
export type AgentReference<Output, Context> = string | Agent<Output, any, Context>;

export interface ConversationOptions<Context = UntypedContext> {
  /** Fixed at the start and stored in history, so it must hold no secrets. */
  context?: Context;
  /** Earlier messages, in Anthropic's, OpenAI's or our own form. Used only by a start. */
  history?: unknown[];
  /** From 1 (first) to 5 (last), applied when tasks wait for a worker. Default 3. */
  priority?: number;
}

export interface RunOptions<Context = UntypedContext> extends ConversationOptions<Context> {
  /** Repeating a run with the same id returns the first result. Default: a random one. */
  id?: string;
  /** Lets `events` deliver the text while it is written. */
  stream?: boolean;
  files?: readonly FileInput[];
}

export interface InboxPageOptions extends InboxFilter, PageOptions {
  /** Queries the conversation of each `truncated` approval for its full arguments, which needs a worker. */
  fullArguments?: boolean;
}

const START_MEMO = 'perdureStart';
const DEFAULT_INBOX_LIMIT = 1_000;

export class PerdureClient implements AsyncDisposable {
  constructor(private readonly transport: ClientTransport) {}

  get namespace(): string {
    return this.transport.temporal.options.namespace;
  }

  /** Temporal's own client, on the same connection. */
  get temporal(): Client {
    return this.transport.temporal;
  }

  /** Present with `redisUrl`. A gateway shares it with its client. */
  get redis(): RedisConnection | undefined {
    return this.transport.redis;
  }

  /** All of this client's payload codecs as one. */
  get codec(): PayloadCodec {
    return composeCodecs(this.temporal.options.loadedDataConverter.payloadCodecs);
  }

  /** One turn. Resolves however it ends: check `status`. */
  async run<Output = unknown, Context = UntypedContext>(
    agent: AgentReference<Output, Context>,
    message: string,
    options: RunOptions<NoInfer<Context>> = {},
  ): Promise<TurnResult<AsJson<Output>>> {
    checkOptions('run', options);
    return (await this.start(agent, message, options)).result();
  }

  /** Like `run`, but resolves as soon as the conversation has started. */
  async start<Output = unknown, Context = UntypedContext>(
    agent: AgentReference<Output, Context>,
    message: string,
    options: RunOptions<NoInfer<Context>> = {},
  ): Promise<Turn<AsJson<Output>>> {
    checkOptions('start', options);
    return this.startSingleTurn(agent, { ...options, message });
  }

  /** The agent's `output` for a text, with no tool run. Throws unless the turn completes. */
  async extract<Output = unknown, Context = UntypedContext>(
    agent: AgentReference<Output, Context>,
    text: string,
    options: RunOptions<NoInfer<Context>> = {},
  ): Promise<AsJson<Output>> {
    checkOptions('extract', options);
    const turn = await this.startSingleTurn<AsJson<Output>>(agent, {
      ...options,
      message: text,
      extract: true,
    });
    const result = await turn.result();
    if (result.status === 'completed') return result.output as AsJson<Output>;
    throw new PerdureError('turn_failed', `Nothing was extracted: ${result.error?.message}`, {
      cause: result,
    });
  }

  /** A conversation of many turns. Its first `send` starts it. */
  conversation<Output = unknown, Context = UntypedContext>(
    agent: AgentReference<Output, Context>,
    id: string,
    options: ConversationOptions<NoInfer<Context>> = {},
  ): Conversation<AsJson<Output>> {
    checkOptions('conversation', options);
    const { priority, ...input } = options;
    return new Conversation(
      this.transport,
      id,
      parseStart({ ...input, agent: getAgentName(agent), keepOpen: true }),
      priority,
    );
  }

  /** An existing conversation, whatever its agent. */
  open(id: string): Conversation<Json> {
    return new Conversation(this.transport, id);
  }

  /** The first `limit` conversations of `listPage`. */
  async list(options: ListFilter & { limit?: number } = {}): Promise<ConversationInfo[]> {
    checkOptions('list', options);
    return (await this.listPage(options)).items;
  }

  /** Conversations on this task queue, open ones first. The list is eventually consistent, and needs no worker. */
  async listPage(options: ListFilter & PageOptions = {}): Promise<Page<ConversationInfo>> {
    checkOptions('listPage', options);
    const { transport } = this;
    const page = await transport.call('', () =>
      readPage('conversations', options, (scan) => scanConversations(transport, options, scan)),
    );
    await this.rejectWrongKeys(page.items);
    return page;
  }

  /** The pending approvals, in full, and the unknown outcomes of up to `limit` conversations. It queries each of them. */
  async inbox(options: InboxFilter & { limit?: number } = {}): Promise<InboxEntry[]> {
    checkOptions('inbox', options);
    const { transport } = this;
    const entries = await transport.call('', () =>
      readFullInbox(transport, options, options.limit ?? DEFAULT_INBOX_LIMIT),
    );
    await this.rejectWrongKeys(entries);
    return entries;
  }

  /** Summaries of pending approvals and unknown outcomes. The list is eventually consistent, and needs no worker. */
  async listInboxPage(options: InboxPageOptions = {}): Promise<Page<InboxEntry>> {
    checkOptions('listInboxPage', options);
    const { transport } = this;
    const readStatus = createStatusReader(transport);
    const page = await transport.call('', () =>
      readPage('inbox', options, (scan) => scanInbox(transport, options, readStatus, scan)),
    );
    await this.rejectWrongKeys(page.items);
    return options.fullArguments ? { ...page, items: await expandApprovals(page.items, readStatus) } : page;
  }

  /** Gives the call that has `callbackToken` its result. Repeating a completion is harmless. */
  async completeCallback(callbackToken: string, completion: Completion): Promise<CompletionReceipt> {
    checkOptions('completeCallback', completion);
    return completeCallback(this.transport, callbackToken, completion);
  }

  /** The spend of the shared budget `key` in its current period. It needs a worker. */
  async getSharedUsage(key: string): Promise<SharedUsage> {
    if (typeof key !== 'string' || key === '')
      throw new PerdureError('invalid_input', 'getSharedUsage needs the key of a shared budget, as text.');
    const { transport } = this;
    return transport.call('', () =>
      readSharedUsage(transport.temporal, transport.options.taskQueue, key, () => transport.requireWorker()),
    );
  }

  /** Returns the names that it added. Requires operator permissions. Only later connections use them. */
  registerSearchAttributes(): Promise<string[]> {
    return this.transport.call('', () => registerSearchAttributes(this.transport.temporal));
  }

  close(): Promise<void> {
    return this.transport.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** If no item can be decrypted and the workers' keys differ too, the fault is in this client's settings. */
  private async rejectWrongKeys(items: { error?: ReadError }[]): Promise<void> {
    if (items.length === 0 || items.some(({ error }) => error?.code !== 'encryption_key')) return;
    const { temporal, options } = this.transport;
    const keyErrors = await this.transport.call('', () => listPollerKeyErrors(temporal, options.taskQueue));
    if (keyErrors[0] && !keyErrors.includes(undefined)) throw keyErrors[0];
  }

  private async startSingleTurn<Output>(
    agent: string | { name: string },
    {
      id = randomUUID(),
      files,
      priority,
      ...input
    }: RunOptions<unknown> & Pick<StartInput, 'message' | 'extract'>,
  ): Promise<Turn<Output>> {
    const { transport } = this;
    checkConversationId(id);
    const upload = prepareUpload(transport.temporal, id, files);
    const start = parseStart({ ...input, files: upload.references, agent: getAgentName(agent) });
    const { stream, ...identity } = start;
    const startDigest = computeDigest({ context: {}, ...identity, files: upload.digests });
    const options = createStartOptions(transport, id, start, priority);
    try {
      await transport.checkWorkerForWrite();
      await submitWithFiles(transport, id, upload, () =>
        transport.call(id, () =>
          transport.temporal.workflow.start(CONVERSATION_WORKFLOW, {
            ...options,
            memo: { ...options.memo, [START_MEMO]: startDigest },
          }),
        ),
      );
    } catch (error) {
      // A finished run can be fetched again without a worker.
      const isAlreadyStarted = error instanceof WorkflowExecutionAlreadyStartedError;
      if (!isAlreadyStarted && !(isPerdureError(error) && error.code === 'no_worker')) throw error;
      const { memo } = await transport
        .describeWorkflow(id)
        .catch((describeError: unknown) =>
          Promise.reject(isAlreadyStarted ? (describeError as Error) : error),
        );
      if (memo?.[START_MEMO] !== startDigest) {
        throw new PerdureError(
          'id_conflict',
          `Conversation "${id}" was started with another agent, message or context. Use another id.`,
        );
      }
    }
    return new Turn(transport, id, START_REQUEST_ID, async () =>
      removeFilesIfStartRejected(transport, id, upload, await waitForFinalResult(transport, id)),
    );
  }
}

function getAgentName(agent: string | { name: string }): string {
  return typeof agent === 'string' ? agent : agent?.name;
}
