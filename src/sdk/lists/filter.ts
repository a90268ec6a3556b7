import type { Owner } from '../../core/owner';
import type { ConversationState } from '../../core/status';
import type { TurnStatus } from '../../core/turn-result';
import { CONVERSATION_WORKFLOW } from '../../core/wire';
import { buildSupersetClause, OPEN_CLAUSE } from '../../temporal/list-query';
import type { ConversationInfo } from '../conversation-info';
import type { TransportOptions } from '../transport';

export interface ListFilter extends Owner {
  agent?: string;
  state?: ConversationState;
  /** Only those whose id starts with this. */
  idPrefix?: string;
  /** Only those with a pending approval or an unknown outcome. */
  needsAttention?: boolean;
  /** Only those whose last turn ended with this status, and that run no turn now. */
  lastTurnStatus?: TurnStatus;
  /** Only those whose last turn ended at or after this time. A string is ISO 8601. */
  lastTurnEndedSince?: Date | string;
  /** Only those that started at or after this time. */
  startedSince?: Date | string;
  startedBefore?: Date | string;
  /** Only those that closed at or after this time. */
  closedSince?: Date | string;
  closedBefore?: Date | string;
}

export const CURRENT_CONVERSATION_CLAUSE = `WorkflowType = '${CONVERSATION_WORKFLOW}' AND ExecutionStatus != 'ContinuedAsNew'`;

/** The clauses that conversations and outcome workflows share. Search attributes only prefilter: `matchesFilter` decides. */
export function buildScopeQuery(
  { taskQueue, searchable }: TransportOptions,
  { idPrefix, agent, tenant }: ListFilter,
): string {
  return joinClauses([
    buildSupersetClause('TaskQueue', '=', taskQueue),
    idPrefix && buildSupersetClause('WorkflowId', 'STARTS_WITH', idPrefix),
    searchable &&
      buildAttributeClause([
        agent !== undefined && buildSupersetClause('PerdureAgent', '=', agent),
        tenant !== undefined && buildSupersetClause('PerdureTenant', '=', tenant),
      ]),
  ]);
}

export function buildConversationQuery(
  { searchable }: TransportOptions,
  { state, needsAttention, lastTurnEndedSince, startedSince, closedSince, closedBefore }: ListFilter,
): string {
  const isOpenOnly = state !== undefined && state !== 'closed';
  return joinClauses([
    CURRENT_CONVERSATION_CLAUSE,
    isOpenOnly && OPEN_CLAUSE,
    lastTurnEndedSince && `(${OPEN_CLAUSE} OR CloseTime >= ${formatTime(lastTurnEndedSince)})`,
    // `StartTime` is that of the current run, so it gives no upper bound on the conversation's start.
    startedSince && `StartTime >= ${formatTime(startedSince)}`,
    closedSince && `CloseTime >= ${formatTime(closedSince)}`,
    closedBefore && `CloseTime < ${formatTime(closedBefore)}`,
    searchable &&
      buildAttributeClause([
        isOpenOnly && state !== 'running' && buildSupersetClause('PerdureState', '=', state),
        needsAttention && '(PerdurePendingApprovals > 0 OR PerdureUnknownOutcomes > 0)',
      ]),
  ]);
}

/** A field that could not be read excludes nothing. */
export function matchesFilter(info: Partial<ConversationInfo> & { id: string }, filter: ListFilter): boolean {
  // A visibility store may compare prefixes without regard to case.
  if (!info.id.startsWith(filter.idPrefix ?? '')) return false;
  const isUnreadable = (field: keyof ConversationInfo): boolean => Boolean(info.error) && !info[field];
  const { needsAttention, lastTurnEndedSince } = filter;
  if (needsAttention && !info.pendingApprovals && !info.unknownOutcomes && !info.error) return false;
  if (
    lastTurnEndedSince &&
    !isUnreadable('lastTurnEndedAt') &&
    new Date(info.lastTurnEndedAt ?? 0) < new Date(lastTurnEndedSince)
  )
    return false;
  if (!isInRange(info.startedAt, filter.startedSince, filter.startedBefore)) return false;
  if (!isInRange(info.closedAt, filter.closedSince, filter.closedBefore)) return false;
  return (['agent', 'state', 'tenant', 'user', 'lastTurnStatus'] as const).every(
    (field) => filter[field] === undefined || filter[field] === info[field] || isUnreadable(field),
  );
}

function isInRange(time: string | undefined, since?: Date | string, before?: Date | string): boolean {
  if (time === undefined) return !since && !before;
  return (!since || new Date(time) >= new Date(since)) && (!before || new Date(time) < new Date(before));
}

function formatTime(time: Date | string): string {
  return `'${new Date(time).toISOString()}'`;
}

type OptionalClause = string | false | undefined;

function joinClauses(clauses: OptionalClause[]): string {
  return clauses.filter(Boolean).join(' AND ');
}

/** Workflows from before the attributes were registered have none. */
function buildAttributeClause(clauses: OptionalClause[]): OptionalClause {
  return clauses.some(Boolean) && `(PerdureAgent IS NULL OR (${joinClauses(clauses)}))`;
}
