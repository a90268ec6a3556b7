import type { Client } from '@temporalio/client';
import { WorkflowNotFoundError } from '@temporalio/common';
import { hash } from 'node:crypto';
import { LEDGER_QUERY, type Ledger, type SharedUsage } from '../core/shared-budget';
import { createLedger, getLedgerUsage } from '../core/shared-ledger';

/** A workflow id bypasses the codec, so it holds a digest of `key`. */
export function getLedgerWorkflowId(taskQueue: string, key: string): string {
  return `perdure-budget/${hash('sha256', JSON.stringify([taskQueue, key]))}`;
}

/** `requireWorker` is awaited before the query, which only a worker can answer. */
export async function readSharedUsage(
  client: Client,
  taskQueue: string,
  key: string,
  requireWorker: () => Promise<void>,
): Promise<SharedUsage> {
  const handle = client.workflow.getHandle(getLedgerWorkflowId(taskQueue, key));
  const description = await handle.describe().catch((error: unknown) => {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  });
  if (description?.status.name !== 'RUNNING' && description?.status.name !== 'CONTINUED_AS_NEW')
    return getLedgerUsage(key, createLedger(), Date.now());
  await requireWorker();
  return getLedgerUsage(key, await handle.query<Ledger>(LEDGER_QUERY), Date.now());
}
