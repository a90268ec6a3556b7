import { WorkflowNotFoundError } from '@temporalio/common';
import { isPerdureError } from '../core/errors';
import { buildWorkflowUrl, getHookWorkflowId, getOutcomeWorkflowId, isHookId } from '../core/ids';
import type { JsonObject } from '../core/json';
import { FAILED_HOOK_MEMO } from '../core/lifecycle-hooks';
import type { FileInput } from '../core/messages';
import { OUTCOME_MEMO } from '../core/outcomes';
import { parseSend } from '../core/validate';
import type { RetryInput, SendInput } from '../core/wire';
import type {
  Completion,
  CompletionReceipt,
  Conversation,
  ConversationEvent,
  ConversationInfo,
  InboxEntry,
  ListFilter,
  Page,
  PageOptions,
  PerdureClient,
  RunOptions,
  SharedUsage,
  Turn,
  Verdict,
} from '../sdk';
import { readRecordedEvents, type RecordedEventOptions } from '../sdk/recorded-events';
import { prepareUpload } from '../storage/files';
import { isUnscopedId, scopedId, toSubagentWorkflowId } from './ids';
import type { GatewayOptions } from './options';
import { hasRight, type Principal } from './principal';
import { Problem } from './problem';
import { TenantScope, type OwnerRecord } from './tenant-scope';

/** The request fields that apply when a conversation starts. */
export interface StartRequest {
  agent: string;
  context?: Record<string, unknown>;
  history?: unknown[];
}

type Authorship = Pick<SendInput, 'author' | 'by'>;

type Filter = Pick<ListFilter, 'agent' | 'state' | 'user' | 'lastTurnStatus'> & PageOptions;

/** The access control layer: routes access conversations only through this class. */
export class Caller {
  readonly isOperator: boolean;
  private readonly scope: TenantScope;

  constructor(
    private readonly options: GatewayOptions,
    readonly principal: Principal,
  ) {
    this.isOperator = hasRight(principal, 'operate');
    this.scope = new TenantScope(options, principal);
  }

  /** Decodes every tenant's content, so only routes that require the `admin` right may use it. */
  get codec(): PerdureClient['codec'] {
    return this.options.client.codec;
  }

  /** An existing conversation: the caller's own or, for an operator, that of any `user` of the tenant. */
  async open(
    id: string,
    user = this.principal.user,
  ): Promise<{ chat: Conversation; info: ConversationInfo }> {
    this.assertUserAccess(user);
    return this.openWorkflow(this.scope.toWorkflowId(id, user), id, user);
  }

  async openSubagent(id: string, subagentId: string, user = this.principal.user): Promise<Conversation> {
    const { chat } = await this.open(id, user);
    return (await this.openWorkflow(toSubagentWorkflowId(chat.id, subagentId), id, user)).chat;
  }

  private async openWorkflow(workflowId: string, id: string, user: string): ReturnType<Caller['open']> {
    const chat = this.options.client.open(workflowId);
    // Verify the owner: a direct Temporal client can start any workflow id for any owner.
    const info = await chat.info();
    this.scope.assertOwner(id, user, info);
    return { chat, info };
  }

  /** Like `open`, and also for a conversation past its retention whose unknown outcome or failed hook is in the inbox. */
  async openForInboxItem(id: string, itemId: string, user = this.principal.user): Promise<Conversation> {
    try {
      return (await this.open(id, user)).chat;
    } catch (error) {
      if (!isPerdureError(error) || error.code !== 'not_found') throw error;
    }
    const { client } = this.options;
    const conversationId = this.scope.toWorkflowId(id, user);
    const [getWorkflowId, memoKey] = isHookId(itemId)
      ? [getHookWorkflowId, FAILED_HOOK_MEMO]
      : [getOutcomeWorkflowId, OUTCOME_MEMO];
    const description = await client.temporal.workflow
      .getHandle(getWorkflowId(conversationId, itemId))
      .describe()
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
    this.scope.assertOwner(id, user, description?.memo?.[memoKey] as OwnerRecord | undefined);
    return client.open(conversationId);
  }

  /** A key that another tenant has used, or none, is not found. */
  async getSharedUsage(key: string): Promise<SharedUsage> {
    const usage = await this.options.client.getSharedUsage(key);
    if (usage.tenant !== this.principal.tenant) throw new Problem('not_found');
    return usage;
  }

  /** `chat` is from `open`. */
  readRecordedEvents(
    chat: Conversation,
    options: RecordedEventOptions = {},
  ): AsyncGenerator<ConversationEvent> {
    return readRecordedEvents(this.options.client.temporal, chat, options);
  }

  /** Like a send, a retry runs the agent, so the agent must be exposed to the caller. */
  async retry(id: string, user: string | undefined, input: RetryInput): Promise<Turn<unknown>> {
    const { chat, info } = await this.open(id, user);
    this.assertAgentExposed(info.agent);
    return chat.retry(input);
  }

  /** Recorded under the credential's user. */
  async rewind(id: string, user: string | undefined, beforeTurn: string): Promise<void> {
    const { chat } = await this.openForBranching(id, user);
    await chat.rewind({ beforeTurn, by: this.principal.user });
  }

  /** The fork has the owner of its source. */
  async fork(
    id: string,
    user = this.principal.user,
    { id: forkId, beforeTurn }: { id: string; beforeTurn?: string },
  ): Promise<void> {
    const { chat, info } = await this.openForBranching(id, user);
    // The fork would revive the context of a conversation that an operator may have closed.
    if (info.state === 'closed' && !this.isOperator)
      throw new Problem('not_allowed', 'Forking a closed conversation requires the right "operate".');
    // The application's `context` function can reject a start. The fork keeps the context of its source.
    await this.resolveStartOptions({ agent: info.agent });
    await chat
      .fork({ id: scopedId({ tenant: this.principal.tenant, user }, forkId), beforeTurn })
      .catch((error: unknown) => {
        if (!isPerdureError(error) || error.code !== 'id_conflict') throw error;
        throw new Problem(
          'id_conflict',
          `Conversation "${forkId}" exists already. Give the fork another "id".`,
        );
      });
  }

  /** Throws if a send of this message to the caller's conversation `id` would be rejected. Sends nothing. */
  async checkSend(id: string, agent: string, message: string, files: FileInput[]): Promise<void> {
    const { chat, info } = await this.open(id);
    if (info.agent !== agent) throw new Problem('wrong_agent');
    parseSend({ message, files: prepareUpload(this.options.client.temporal, chat.id, files).references });
  }

  private async openForBranching(id: string, user: string | undefined): ReturnType<Caller['open']> {
    const { chat, info } = await this.open(id, user);
    this.assertAgentExposed(info.agent);
    if (!this.isOperator && (await chat.status()).paused)
      throw new Problem(
        'not_allowed',
        'Forking or rewinding a paused conversation requires the right "operate".',
      );
    return { chat, info };
  }

  /**
   * Returns the caller's conversation for sending. The workflow verifies the owner when it accepts a message.
   */
  async getOwnConversation(id: string, startRequest: StartRequest): Promise<Conversation> {
    const start = await this.resolveStartOptions(startRequest);
    return this.options.client.conversation<unknown, JsonObject>(
      startRequest.agent,
      scopedId(this.principal, id),
      start,
    );
  }

  /** Another user's conversation, or an unscoped one, must exist, and takes only staff and system messages. */
  async openForSend(
    id: string,
    user: string | undefined,
    startRequest: StartRequest,
    { author = 'user' }: Authorship,
  ): Promise<Conversation> {
    const isOwn = !isUnscopedId(id) && (user === undefined || user === this.principal.user);
    if (isOwn) return this.getOwnConversation(id, startRequest);
    if (author === 'user')
      throw new Problem(
        'not_allowed',
        'Only the owner of a conversation can send as its user. An operator sets "author" to "staff" or "system".',
      );
    const { chat, info } = await this.open(id, user);
    this.assertAgentExposed(startRequest.agent);
    if (info.agent !== startRequest.agent) throw new Problem('wrong_agent');
    return chat;
  }

  /** Returns the `author` and `by` to record for a message. */
  resolveAuthorship({ author = 'user', by }: Authorship): Authorship {
    if (author === 'user' && by === undefined) return {};
    if (!this.isOperator)
      throw new Problem('not_allowed', 'Setting "author" or "by" requires the right "operate".');
    if (author === 'user')
      throw new Problem('invalid_input', '"by" requires the "author" "staff" or "system".');
    return { author, by: by ?? this.principal.user };
  }

  async run(
    id: string,
    message: string,
    startRequest: StartRequest,
    options: Pick<RunOptions, 'stream' | 'files'>,
  ): Promise<Turn<unknown>> {
    const start = await this.resolveStartOptions(startRequest);
    return this.options.client.start<unknown, JsonObject>(startRequest.agent, message, {
      ...start,
      id: scopedId(this.principal, id),
      ...options,
    });
  }

  async listConversations(filter: Filter): Promise<Page<ConversationInfo>> {
    const scoped = this.scopeFilter(filter);
    const { items, nextCursor } = await this.options.client.listPage(scoped);
    return { items: items.flatMap((info) => this.scope.toPublicItem(info, 'id', scoped.user)), nextCursor };
  }

  async listInbox(filter: Filter, fullArguments: boolean): Promise<Page<InboxEntry>> {
    const scoped = this.scopeFilter(filter);
    const { items, nextCursor } = await this.options.client.listInboxPage({ ...scoped, fullArguments });
    return {
      items: items.flatMap((item) => this.scope.toPublicItem(item, 'conversationId', scoped.user)),
      nextCursor,
    };
  }

  /** `chat` is from `open`, so a caller who is not an operator is its owner. */
  async decide(
    chat: Conversation,
    approvalId: string,
    verdict: Pick<Verdict, 'approved' | 'reason' | 'arguments'>,
  ): Promise<void> {
    if (!this.isOperator) {
      if (verdict.arguments !== undefined)
        throw new Problem('not_allowed', 'Amending "arguments" requires the right "operate".');
      const approval = (await chat.approvalRecord()).find(({ id }) => id === approvalId);
      if (approval?.approver !== 'user')
        throw new Problem('not_allowed', 'Deciding this approval requires the right "operate".');
    }
    await chat.decide(approvalId, { ...verdict, ...(await this.resolveDecider(chat, approvalId)) });
  }

  /**
   * A console without authentication has one user, who has no role and also asks for the calls. So it decides
   * an approval with `roles` under another name, as anybody on the host can with the command line.
   */
  private async resolveDecider(
    chat: Conversation,
    approvalId: string,
  ): Promise<Pick<Verdict, 'by' | 'roles'>> {
    const { user, roles } = this.principal;
    const isLocalConsole = this.options.authenticate === 'none' && this.options.console;
    const approval = isLocalConsole
      ? (await chat.approvals()).find(({ id }) => id === approvalId)
      : undefined;
    return approval?.roles?.length ? { by: 'local operator', roles: approval.roles } : { by: user, roles };
  }

  /** `chat` is from `open`. Only an operator can complete a callback. */
  completeCall(
    chat: Conversation,
    pendingCallId: string,
    completion: Completion,
  ): Promise<CompletionReceipt> {
    return chat.completeCall(pendingCallId, {
      ...completion,
      by: this.principal.user,
      clientOnly: !this.isOperator,
    });
  }

  listAgents(): readonly string[] {
    const { agents } = this.options;
    return typeof agents === 'function' ? agents(this.principal) : agents;
  }

  /** `chat` is from `open`. Returns undefined without `console.temporalUiUrl`. */
  getTemporalUiUrl(chat: Conversation): string | undefined {
    const { console: consoleOptions, client } = this.options;
    const baseUrl = typeof consoleOptions === 'object' ? consoleOptions.temporalUiUrl : undefined;
    return baseUrl && buildWorkflowUrl(baseUrl, client.namespace, chat.id);
  }

  private assertAgentExposed(agent: string): void {
    if (!this.listAgents().includes(agent)) throw new Problem('unknown_agent');
  }

  private assertUserAccess(user: string | undefined): void {
    if (!this.isOperator && user !== this.principal.user)
      throw new Problem('not_allowed', 'Accessing another user requires the right "operate".');
  }

  private scopeFilter(filter: Filter): Filter & Pick<ListFilter, 'tenant' | 'idPrefix'> {
    const user = filter.user ?? (this.isOperator ? undefined : this.principal.user);
    this.assertUserAccess(user);
    return { ...filter, ...this.scope.getListFilter(user) };
  }

  private async resolveStartOptions({
    agent,
    context,
    history,
  }: StartRequest): Promise<{ context: JsonObject; history?: unknown[] }> {
    const { principal, options } = this;
    this.assertAgentExposed(agent);
    // Tools trust the context, and the model trusts its history.
    if ((context ?? history) && !this.isOperator)
      throw new Problem('not_allowed', 'Setting "context" or "history" requires the right "operate".');
    const { tenant, user } = principal;
    const supplied = await options.context?.(principal, agent);
    return { context: { ...(context as JsonObject), ...supplied, tenant, user }, history };
  }
}
