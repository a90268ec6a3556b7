// The inbox: approvals from the memos of conversations, and the other items from those of their own workflows.
import type { Notification, PendingApproval, UnknownOutcome } from '../../core/approvals';
import { parseItemWorkflowId } from '../../core/ids';
import { FAILED_HOOK_MEMO, FAILED_HOOK_WORKFLOW, type FailedHookRecord } from '../../core/lifecycle-hooks';
import { OUTCOME_MEMO, OUTCOME_WORKFLOW, type OutcomeRecord } from '../../core/outcomes';
import type { Owner } from '../../core/owner';
import { APPROVAL_MEMO_PREFIX, summarizeApproval, type ConversationStatus } from '../../core/status';
import { OPEN_CLAUSE } from '../../temporal/list-query';
import { hasOutcomeWorkflow } from '../closed-outcomes';
import type { ReadError } from '../conversation-info';
import type { ClientTransport } from '../transport';
import {
  findCurrentRuns,
  hasUnrecordedOutcomes,
  readConversation,
  selectConversations,
  splitIntoBatches,
  toReadError,
  type ListedConversation,
} from './conversations';
import { buildConversationQuery, buildScopeQuery, matchesFilter, type ListFilter } from './filter';
import type { Positioned, ScanOptions } from './page';
import { decodeMemo, getSearchAttribute, scanExecutions, type Execution } from './visibility';

export type InboxFilter = Omit<ListFilter, 'needsAttention'>;

export interface InboxSource extends Owner {
  conversationId: string;
  agent: string;
}

/** Stands for the items of a conversation that could not be read. */
export interface UnreadableEntry
  extends InboxSource, Partial<Record<'callId' | 'tool' | 'arguments', undefined>> {
  type: 'unreadable';
  /** The id of the unknown outcome or the failed hook, if it is known, or else that of the conversation. */
  id: string;
  error: ReadError;
}

export type InboxEntry = (Notification | UnreadableEntry) & {
  /** `arguments` or `preview` is cut to 500 characters. The conversation's `approvals()` has them in full. */
  truncated?: true;
  /** Why the conversation could not be read. The entry's other fields are from its summary. */
  error?: ReadError;
};

export type StatusReader = (conversationId: string) => Promise<ConversationStatus>;

export const STATUS_QUERY_CONCURRENCY = 10;

/** One worker check serves every query, so that a missing worker delays a listing only once. */
export function createStatusReader(transport: ClientTransport): StatusReader {
  const statuses = new Map<string, Promise<ConversationStatus>>();
  let workerCheck: Promise<void> | undefined;
  return (id) =>
    statuses.getOrInsertComputed(id, async () => {
      await (workerCheck ??= transport.requireWorker());
      return transport.call(id, () => transport.createLogReader(id).query('status'));
    });
}

/** `readStatus` is called only for conversations whose memo is from release 0.1.0. */
export async function* scanInbox(
  transport: ClientTransport,
  filter: InboxFilter,
  readStatus: StatusReader,
  { from, pageSize }: ScanOptions = {},
): AsyncGenerator<Positioned<InboxEntry>> {
  const { temporal, options } = transport;
  const attentionFilter = { ...filter, needsAttention: true };
  const query = `${buildScopeQuery(options, filter)} AND ((${buildConversationQuery(options, attentionFilter)}) OR ((WorkflowType = '${OUTCOME_WORKFLOW}' OR WorkflowType = '${FAILED_HOOK_WORKFLOW}') AND ${OPEN_CLAUSE}))`;
  const listedIds = new Set<string>();
  for await (const executions of scanExecutions(temporal, query, { from, pageSize })) {
    const { items = [], others = [] } = Object.groupBy(executions, ({ type }) =>
      type === OUTCOME_WORKFLOW || type === FAILED_HOOK_WORKFLOW ? 'items' : 'others',
    );
    const itemEntries = await selectItemEntries(transport, items, filter);
    const selected = await selectConversations(transport, others, attentionFilter, listedIds);
    const conversations = new Map(selected.map((conversation) => [conversation.execution, conversation]));
    const readEntries = async (execution: Execution): Promise<Positioned<InboxEntry>[]> => {
      const conversation = conversations.get(execution);
      const entries = conversation
        ? await readConversationEntries(transport, conversation, readStatus)
        : [itemEntries.get(execution)!];
      const minKey = (execution.runId === from?.runId && from.itemKey) || '';
      return entries
        .filter(({ conversationId, id }) => !transport.settledItems.has(conversationId, id))
        .map((item) => ({ item, position: { ...execution.position, itemKey: getItemKey(item) } }))
        .filter(({ position }) => position.itemKey >= minKey)
        .sort((first, second) => (first.position.itemKey < second.position.itemKey ? -1 : 1));
    };
    const matches = executions.filter(
      (execution) => conversations.has(execution) || itemEntries.has(execution),
    );
    for (const batch of splitIntoBatches(matches, STATUS_QUERY_CONCURRENCY))
      yield* (await Promise.all(batch.map(readEntries))).flat();
  }
}

export function toEntries(
  { conversationId, agent, tenant, user }: InboxSource,
  approvals: PendingApproval[],
  outcomes: UnknownOutcome[],
): InboxEntry[] {
  const source = { conversationId, agent, tenant, user };
  return [
    ...approvals.map((approval) => ({ type: 'approval' as const, ...approval, ...source })),
    ...outcomes.map((outcome) => ({ type: 'unknown-outcome' as const, ...outcome, ...source })),
  ];
}

/** Within a conversation: approvals, then outcomes, each oldest first. */
function getItemKey(entry: InboxEntry): string {
  if (entry.type === 'unreadable') return entry.type;
  return `${entry.type}/${entry.type === 'approval' ? entry.requestedAt : entry.at}/${entry.id}`;
}

async function readConversationEntries(
  transport: ClientTransport,
  conversation: ListedConversation,
  readStatus: StatusReader,
): Promise<InboxEntry[]> {
  const { id, agent, tenant, user, pendingApprovals, error } = conversation.info;
  const source = { conversationId: id, agent, tenant, user };
  const approvals = Object.entries(conversation.memo).flatMap(([key, approval]) =>
    pendingApprovals > 0 && approval && key.startsWith(APPROVAL_MEMO_PREFIX)
      ? (approval as PendingApproval)
      : [],
  );
  const entries = toEntries(source, approvals, []);
  if (error) return [...entries, { type: 'unreadable', id, ...source, error }];
  const hasUnlistedApprovals = approvals.length < pendingApprovals;
  if (!hasUnlistedApprovals && !hasUnrecordedOutcomes(conversation)) return entries;
  try {
    const status = await readStatus(id);
    // An outcome with a workflow is listed through that workflow, until it is resolved.
    const isRecorded = await Promise.all(
      status.unknownOutcomes.map((outcome) => hasOutcomeWorkflow(transport, id, outcome.id)),
    );
    return toEntries(
      source,
      hasUnlistedApprovals ? status.approvals.map(summarizeApproval) : approvals,
      status.unknownOutcomes.filter((_, index) => !isRecorded[index]),
    );
  } catch (queryError) {
    return [...entries, { type: 'unreadable', id, ...source, error: toReadError(queryError) }];
  }
}

async function selectItemEntries(
  transport: ClientTransport,
  executions: Execution[],
  filter: InboxFilter,
): Promise<Map<Execution, InboxEntry>> {
  const { state, lastTurnStatus, lastTurnEndedSince } = filter;
  const needsConversation = Boolean(state ?? lastTurnStatus ?? lastTurnEndedSince);
  const conversationIds = executions.map(({ workflowId }) => parseItemWorkflowId(workflowId).conversationId);
  const runs = await findCurrentRuns(transport, needsConversation ? conversationIds : []);
  const entries = new Map<Execution, InboxEntry>();
  for (const execution of executions) {
    if (execution.taskQueue !== transport.options.taskQueue) continue;
    const entry = await readItemEntry(transport, execution);
    const run = runs.get(entry.conversationId);
    const info = run ? (await readConversation(transport, run)).info : ({ state: 'closed' } as const);
    if (matchesFilter({ ...info, ...entry, id: entry.conversationId }, filter)) entries.set(execution, entry);
  }
  return entries;
}

async function readItemEntry({ temporal }: ClientTransport, execution: Execution): Promise<InboxEntry> {
  const { memo, error } = await decodeMemo(temporal, execution);
  const record = memo[OUTCOME_MEMO] as OutcomeRecord | undefined;
  if (record) return { type: 'unknown-outcome', ...record };
  const failedHook = memo[FAILED_HOOK_MEMO] as FailedHookRecord | undefined;
  if (failedHook) return { type: 'failed-hook', ...failedHook };
  const { conversationId, itemId } = parseItemWorkflowId(execution.workflowId);
  return {
    type: 'unreadable',
    id: itemId,
    conversationId,
    agent: getSearchAttribute(execution, 'PerdureAgent') ?? '',
    tenant: getSearchAttribute(execution, 'PerdureTenant'),
    error: toReadError(error ?? 'its workflow has no memo'),
  };
}
