import type { NativeConnection } from '@temporalio/worker';
import type { WorkflowCreator } from '@temporalio/worker/internal';
import { OVERTAKEN_QUERY } from '../../core/queries';

/** The id of a query that is delivered as its own task, not with a workflow task. */
const STANDALONE_QUERY_ID = 'legacy_query';
const DESCRIBE_TIMEOUT_MS = 2_000;

/**
 * A query task carries the history as of its delivery, which can include events that no workflow task
 * has processed. The SDK replays all of it and caches the instance. A workflow task that then ran on that
 * instance would write a history that fails replay. Failing the query makes the SDK evict the instance.
 */
export function rejectOvertakenQueries(
  creator: WorkflowCreator,
  connection: NativeConnection,
): WorkflowCreator {
  return {
    destroy: () => creator.destroy(),
    async createWorkflow(options) {
      const workflow = await creator.createWorkflow(options);
      const activate = workflow.activate.bind(workflow);
      const { namespace, workflowId, runId } = options.info;
      let wasReplaying = false;

      async function isOvertaken(replayedEventCount: number): Promise<boolean> {
        const { workflowExecutionInfo: info, pendingWorkflowTask } = await connection.withDeadline(
          Date.now() + DESCRIBE_TIMEOUT_MS,
          () =>
            connection.workflowService.describeWorkflowExecution({
              namespace,
              execution: { workflowId, runId },
            }),
        );
        // The SDK does not count a last event that only completes a task.
        const hasNewEvents = Number(info?.historyLength) > replayedEventCount + 1;
        return !info?.closeTime && (hasNewEvents || Boolean(pendingWorkflowTask));
      }

      workflow.activate = async (activation) => {
        const query = activation.jobs?.[0]?.queryWorkflow;
        const isQueryAfterReplay = wasReplaying && query?.queryId === STANDALONE_QUERY_ID;
        wasReplaying = !query && activation.isReplaying === true;
        if (isQueryAfterReplay && (await isOvertaken(activation.historyLength ?? 0).catch(() => true)))
          return { runId, failed: { failure: { message: OVERTAKEN_QUERY } } };
        return activate(activation);
      };
      return workflow;
    },
  };
}
