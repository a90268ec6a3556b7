import type { WorkerOptions } from '@temporalio/worker';

type SlotOptions = Pick<
  WorkerOptions,
  | 'maxConcurrentWorkflowTaskExecutions'
  | 'maxConcurrentWorkflowTaskPolls'
  | 'maxConcurrentLocalActivityExecutions'
>;

const DEFAULT_WORKFLOW_SLOT_COUNT = 300;
const [MIN_POLL_COUNT, MAX_POLL_COUNT] = [2, 10];

/**
 * The defaults of a worker that has a `quick` agent. A local activity occupies its workflow task's slot, so
 * Temporal's 40 slots would be too few. Each poll occupies a slot too, and each slot needs a cache entry.
 */
export function computeQuickSlots(options: Partial<WorkerOptions>): {
  defaults: SlotOptions;
  maxLocalModelCalls: number;
} {
  const { maxCachedWorkflows: cacheSize, maxConcurrentWorkflowTaskExecutions: configuredCount } = options;
  const slotCount = Math.min(
    configuredCount ?? (cacheSize || DEFAULT_WORKFLOW_SLOT_COUNT),
    cacheSize || Infinity,
  );
  const halfCount = Math.floor(slotCount / 2);
  const pollCount =
    options.maxConcurrentWorkflowTaskPolls ?? Math.max(MIN_POLL_COUNT, Math.min(halfCount, MAX_POLL_COUNT));
  return {
    defaults: {
      maxConcurrentWorkflowTaskExecutions: slotCount,
      maxConcurrentWorkflowTaskPolls: pollCount,
      maxConcurrentLocalActivityExecutions: options.maxConcurrentActivityTaskExecutions,
    },
    maxLocalModelCalls: Math.min(halfCount, slotCount - pollCount),
  };
}
