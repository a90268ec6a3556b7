import { Client, Connection } from '@temporalio/client';
import { getVersions } from '../../harness/versions.mjs';
import { TASK_QUEUE } from '../../work/agent.mjs';

export const versions = getVersions(import.meta.url, '@temporalio/worker', 'openai');

export async function connectSide({ address, quick }) {
  const temporal = new Client({ connection: await Connection.connect({ address }) });
  const run = (workflowId, message) =>
    temporal.workflow.execute('runAgent', { workflowId, taskQueue: TASK_QUEUE, args: [{ message, quick }] });
  return { temporal, run };
}
