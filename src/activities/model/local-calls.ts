import type { Context } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { createDeclinedFailure } from '../failures';
import { getWorkflowExecution } from '../workflow-execution';

const MAX_TRACKED_RUNS = 10_000;

/** Admits a worker's local model calls. The workflow runs a declined call as an ordinary activity. */
export class LocalModelCalls {
  private runningCount = 0;
  /** By run id. Activity ids increase within a run, unless a workflow task failed and runs again. */
  private readonly lastActivityIds = new LRUCache<string, number>({ max: MAX_TRACKED_RUNS });

  /** Each call occupies a workflow task slot, so `maxRunningCount` must leave slots for other workflows. */
  constructor(
    private readonly maxRunningCount: number,
    private readonly isWorkerRunning: () => boolean,
  ) {}

  async runCall<Result>(activity: Context, callModel: () => Promise<Result>): Promise<Result> {
    const { runId } = getWorkflowExecution(activity);
    const activityId = Number(activity.info.activityId);
    const isRepeated = activity.info.attempt === 1 && activityId <= (this.lastActivityIds.get(runId) ?? 0);
    this.lastActivityIds.set(runId, activityId);
    // Otherwise a workflow task that keeps failing would repeat its model calls without limit.
    if (isRepeated) throw createDeclinedFailure(activity, 'its workflow task has failed before');
    if (!this.isWorkerRunning()) throw createDeclinedFailure(activity, 'the worker is shutting down');
    if (this.runningCount >= this.maxRunningCount)
      throw createDeclinedFailure(activity, `the worker runs ${this.runningCount} local model calls`);
    this.runningCount++;
    try {
      return await callModel();
    } catch (error) {
      const { workerShutdown, cancelRequested } = activity.cancellationDetails ?? {};
      if (!workerShutdown || cancelRequested) throw error;
      throw createDeclinedFailure(activity, 'the worker is shutting down');
    } finally {
      this.runningCount--;
    }
  }
}
