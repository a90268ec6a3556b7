import type { Context } from '@temporalio/activity';

export function getWorkflowExecution(activity: Context): { workflowId: string; runId: string } {
  return activity.info.workflowExecution as { workflowId: string; runId: string };
}
