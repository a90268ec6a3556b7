import type { WorkflowStartOptions } from '@temporalio/client';
import { PerdureError } from '../core/errors';
import { toSearchAttributes } from '../core/search-attributes';
import { getFairnessKey, getOwner } from '../core/owner';
import { SUMMARY_MEMO, type ConversationSummary } from '../core/status';
import type { StartInput } from '../core/wire';
import type { ClientTransport } from './transport';

/** Includes the initial memo and search attributes, which saves the workflow their upsert events. */
export function createStartOptions(
  { options }: ClientTransport,
  id: string,
  start: StartInput,
  priority?: number,
): WorkflowStartOptions {
  if (priority !== undefined && ![1, 2, 3, 4, 5].includes(priority)) {
    throw new PerdureError('invalid_input', '"priority" must be an integer from 1 (first) to 5 (last).');
  }
  const summary: ConversationSummary = {
    agent: start.agent,
    ...getOwner(start.context),
    state: 'running',
    pendingApprovals: 0,
    unknownOutcomes: 0,
  };
  return {
    workflowId: id,
    taskQueue: options.taskQueue,
    args: [start],
    priority: { priorityKey: priority, fairnessKey: getFairnessKey(start.context) },
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    memo: { [SUMMARY_MEMO]: summary },
    searchAttributes: options.searchable
      ? toSearchAttributes(summary, start.keepOpen ?? Boolean(start.fork))
      : undefined,
  };
}
