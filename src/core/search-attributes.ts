import type { OutcomeRecord } from './outcomes';
import type { ConversationSummary } from './status';

/** Perdure's search attributes and their Temporal types. A namespace may lack them: lists then use the memo. */
export const SEARCH_ATTRIBUTES = {
  PerdureAgent: 'Keyword',
  PerdureState: 'Keyword',
  PerdureTenant: 'Keyword',
  PerdurePendingApprovals: 'Int',
  PerdureUnknownOutcomes: 'Int',
} as const;

export type SearchAttributeName = keyof typeof SEARCH_ATTRIBUTES;

/**
 * In Temporal's form, where an empty list means no value. A one-turn run's workflow status already
 * says whether it is running or closed, so `PerdureState` is not written for it.
 */
export function toSearchAttributes(
  summary: ConversationSummary,
  keepOpen = false,
): Record<SearchAttributeName, string[] | number[]> {
  return {
    PerdureAgent: [summary.agent],
    PerdureState: keepOpen || summary.state.startsWith('awaiting_') ? [summary.state] : [],
    PerdureTenant: summary.tenant === undefined ? [] : [summary.tenant],
    PerdurePendingApprovals: [summary.pendingApprovals],
    PerdureUnknownOutcomes: [summary.unknownOutcomes],
  };
}

export function toOutcomeSearchAttributes({
  agent,
  tenant,
}: Pick<OutcomeRecord, 'agent' | 'tenant'>): Partial<Record<SearchAttributeName, string[]>> {
  return { PerdureAgent: [agent], ...(tenant !== undefined && { PerdureTenant: [tenant] }) };
}
