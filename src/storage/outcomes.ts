import type { Client } from '@temporalio/client';
import { WorkflowNotFoundError } from '@temporalio/common';
import type { Resolution } from '../core/outcomes';

/** The result of an outcome workflow. Undefined if it is still open, or does not exist. */
export async function readResolution(client: Client, workflowId: string): Promise<Resolution | undefined> {
  const handle = client.workflow.getHandle(workflowId);
  try {
    const { status } = await handle.describe();
    return status.name === 'COMPLETED' ? ((await handle.result()) as Resolution) : undefined;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
