import { proxyActivities } from '@temporalio/workflow';
import { runAgent } from 'perdure/workflows';
// Types only: neither the agent nor its vendor's SDK belongs in the workflow sandbox.
import type * as activities from './activities';
import type { triage } from './agents';

const { assignTicket } = proxyActivities<typeof activities>({ startToCloseTimeout: '10s' });

export async function routeTicket(tenant: string, text: string, agentQueue: string): Promise<string> {
  const { output } = await runAgent<typeof triage>('triage', text, {
    context: { tenant },
    taskQueue: agentQueue,
  });
  // A turn that did not complete has no output.
  return assignTicket(output?.team ?? 'front desk');
}
