import { isPerdureError } from '../../core/errors';
import { getOutcomeWorkflowId, parseItemWorkflowId } from '../../core/ids';
import { OUTCOME_WORKFLOW } from '../../core/outcomes';
import { RECORDED_OUTCOMES_MEMO, SUMMARY_MEMO } from '../../core/status';
import { truncateText } from '../../core/text';
import { buildSupersetClause, buildSupersetInClause } from '../../temporal/list-query';
import {
  isWorkflowClosed,
  toConversationInfo,
  type ConversationInfo,
  type ReadError,
} from '../conversation-info';
import type { ClientTransport } from '../transport';
import {
  buildConversationQuery,
  buildScopeQuery,
  CURRENT_CONVERSATION_CLAUSE,
  matchesFilter,
  type ListFilter,
} from './filter';
import type { Positioned, ScanOptions } from './page';
import { decodeMemo, getSearchAttribute, listExecutions, scanExecutions, type Execution } from './visibility';

export interface ListedConversation {
  execution: Execution;
  memo: Record<string, unknown>;
  info: ConversationInfo;
}

/** SQLite limits the depth of an expression to 1,000. */
const MAX_IDS_PER_QUERY = 500;

/** Open conversations first, then the most recently closed. */
export async function* scanConversations(
  transport: ClientTransport,
  filter: ListFilter,
  scanOptions: ScanOptions,
): AsyncGenerator<Positioned<ConversationInfo>> {
  const { temporal, options } = transport;
  const query = `${buildScopeQuery(options, filter)} AND ${buildConversationQuery(options, filter)}`;
  const listedIds = new Set<string>();
  for await (const executions of scanExecutions(temporal, query, scanOptions)) {
    const conversations = await selectConversations(transport, executions, filter, listedIds);
    await updateOutcomeCounts(transport, conversations);
    for (const { info, execution } of conversations)
      if (matchesFilter(info, filter)) yield { item: info, position: execution.position };
  }
}

/** The current runs of root conversations that match `filter` and are not in `listedIds`, to which it adds them. */
export async function selectConversations(
  transport: ClientTransport,
  executions: Execution[],
  filter: ListFilter,
  listedIds: Set<string>,
): Promise<ListedConversation[]> {
  const roots = executions.filter(
    ({ workflowId, taskQueue, raw }) =>
      taskQueue === transport.options.taskQueue &&
      !workflowId.startsWith(`${raw.parentExecution?.workflowId}/agent/`),
  );
  const conversations = await Promise.all(roots.map((execution) => readConversation(transport, execution)));
  const matches = conversations.filter(({ info }) => matchesFilter(info, filter));
  // After a retry or a reset, the newer run may be on another page, or may not match the query.
  const closedIds = matches.filter(({ execution }) => isWorkflowClosed(execution)).map(({ info }) => info.id);
  const currentRuns = await findCurrentRuns(transport, closedIds);
  return matches.filter(({ execution: { workflowId, runId } }) => {
    const isCurrent = (currentRuns.get(workflowId)?.runId ?? runId) === runId;
    return isCurrent && !listedIds.has(workflowId) && listedIds.add(workflowId);
  });
}

/** By workflow id. A conversation that is past its retention has no entry. */
export async function findCurrentRuns(
  { temporal }: ClientTransport,
  ids: string[],
): Promise<Map<string, Execution>> {
  const runs = new Map<string, Execution>();
  for (const batch of splitIntoBatches([...new Set(ids)], MAX_IDS_PER_QUERY)) {
    const query = `${CURRENT_CONVERSATION_CLAUSE} AND ${buildSupersetInClause('WorkflowId', batch)}`;
    for (const execution of await listExecutions(temporal, query))
      runs.getOrInsert(execution.workflowId, execution);
  }
  return runs;
}

export async function readConversation(
  transport: ClientTransport,
  execution: Execution,
): Promise<ListedConversation> {
  const { memo, error } = await decodeMemo(transport.temporal, execution);
  if (error === undefined) return { execution, memo, info: toConversationInfo({ ...execution, memo }) };
  const summary = memo[SUMMARY_MEMO] ?? {
    agent: getSearchAttribute(execution, 'PerdureAgent') ?? '',
    tenant: getSearchAttribute(execution, 'PerdureTenant'),
    state: isWorkflowClosed(execution)
      ? 'closed'
      : (getSearchAttribute(execution, 'PerdureState') ?? 'running'),
    pendingApprovals: getSearchAttribute(execution, 'PerdurePendingApprovals') ?? 0,
    unknownOutcomes: getSearchAttribute(execution, 'PerdureUnknownOutcomes') ?? 0,
  };
  const info = toConversationInfo({ ...execution, memo: { [SUMMARY_MEMO]: summary } });
  return { execution, memo, info: { ...info, error: toReadError(error) } };
}

export function toReadError(error: unknown): ReadError {
  if (isPerdureError(error) && error.code !== 'not_found')
    return { code: error.code, message: error.message };
  // A query that failed in the worker is translated to `not_found`, with the worker's error as its cause.
  const cause = (isPerdureError(error) && error.cause) || error;
  const reason = truncateText(cause instanceof Error ? cause.message : String(cause), 300);
  return {
    code: 'unreadable',
    message: `The conversation cannot be read (${reason}). Inspect it in the Temporal UI.`,
  };
}

/** Release 0.1.0 started no outcome workflows. */
export function hasUnrecordedOutcomes({ info, memo }: Omit<ListedConversation, 'execution'>): boolean {
  return info.unknownOutcomes > Number(memo[RECORDED_OUTCOMES_MEMO] ?? 0);
}

/** A closed conversation's memo cannot change, so this subtracts the outcomes that were resolved after it closed. */
export async function updateOutcomeCounts(
  { temporal }: ClientTransport,
  conversations: Omit<ListedConversation, 'execution'>[],
): Promise<void> {
  const closed = conversations.filter(({ info }) => info.closedAt && info.unknownOutcomes > 0);
  for (const batch of splitIntoBatches(closed, MAX_IDS_PER_QUERY)) {
    const clauses = batch.map(({ info }) =>
      buildSupersetClause('WorkflowId', 'STARTS_WITH', getOutcomeWorkflowId(info.id, '')),
    );
    const executions = await listExecutions(
      temporal,
      `WorkflowType = '${OUTCOME_WORKFLOW}' AND (${clauses.join(' OR ')})`,
    );
    const executionsById = Map.groupBy(
      executions,
      ({ workflowId }) => parseItemWorkflowId(workflowId).conversationId,
    );
    for (const conversation of batch) {
      const { info } = conversation;
      const outcomes = executionsById.get(info.id) ?? [];
      const resolvedLater = outcomes.filter(
        ({ closeTime }) => closeTime && closeTime > new Date(info.closedAt!),
      );
      info.unknownOutcomes = hasUnrecordedOutcomes(conversation)
        ? Math.max(0, info.unknownOutcomes - resolvedLater.length)
        : outcomes.filter((outcome) => !isWorkflowClosed(outcome)).length;
    }
  }
}

export function splitIntoBatches<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
