import path from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

export async function start() {
  const workflowsPath = path.join(import.meta.dirname, 'workflows.mjs');
  const logger = new DefaultLogger('ERROR');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger, preloadModules: [workflowsPath] });
  return { info: { code } };
}
