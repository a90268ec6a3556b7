import type { Context } from '@temporalio/activity';
import { WithStartWorkflowOperation } from '@temporalio/client';
import { addAbortListener } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { getSafeMessage } from '../../../core/redaction';
import {
  NO_SPEND,
  RESERVATION_TTL_MS,
  SETTLE_SIGNAL,
  SHARED_BUDGET_WORKFLOW,
  SYNC_UPDATE,
  type Grant,
  type ReservationRequest,
  type Settlement,
  type SyncInput,
  type SyncResult,
} from '../../../core/shared-budget';
import { Wakeup } from './wakeup';

const RENEWAL_INTERVAL_MS = RESERVATION_TTL_MS / 4;
const RPC_TIMEOUT_MS = 10_000;
/** A lost worker that was running the ledger's workflow task delays every call under the budget by this. */
const WORKFLOW_TASK_TIMEOUT_MS = 5_000;
/** After this, a settlement is also sent as a signal, which needs no worker. */
const SETTLEMENT_WAIT_MS = 2_000;
const MIN_POLL_INTERVAL_MS = 100;
const MAX_POLL_INTERVAL_MS = 2_000;
const MAX_REQUESTS_PER_UPDATE = 50;

interface Waiter {
  request: ReservationRequest;
  onWait(): void;
  resolve(grant: Grant): void;
}

/** One worker's side of a shared budget. It batches its calls, with at most one update in flight. */
export class LedgerClient {
  private readonly waiters = new Map<string, Waiter>();
  private readonly heldIds = new Set<string>();
  private readonly settlements = new Map<Settlement, () => void>();
  private readonly wakeup = new Wakeup();
  private isSyncing = false;

  /** `onIdle` is called once this client holds nothing. It must not be used afterwards. */
  constructor(
    private readonly workflowId: string,
    private readonly activity: Pick<Context, 'client' | 'log'> & { taskQueue: string },
    private readonly isWorkerRunning: () => boolean,
    private readonly onIdle: () => void,
  ) {}

  /** Calls `onWait` while other reservations, or an outage, delay the answer. Settle each grant that is not a denial. */
  async reserve(request: ReservationRequest, signal: AbortSignal, onWait: () => void): Promise<Grant> {
    const { promise, resolve, reject } = Promise.withResolvers<Grant>();
    this.waiters.set(request.id, { request, onWait, resolve });
    using _abortListener = addAbortListener(signal, () => {
      if (this.waiters.delete(request.id))
        void this.settle({ id: request.id, spend: NO_SPEND }, signal).then(() => reject(signal.reason));
    });
    this.requestSync();
    return await promise;
  }

  /** Never rejects. If Temporal is unreachable, the settlement is retried in the background. */
  async settle(settlement: Settlement, signal: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    this.heldIds.delete(settlement.id);
    this.settlements.set(settlement, () => resolve(true));
    this.requestSync();
    using _timer = setTimeout(resolve, SETTLEMENT_WAIT_MS, false);
    using _abortListener = addAbortListener(signal, () => resolve(false));
    if (await promise) return;
    const { client } = this.activity;
    await client
      .withAbortSignal(AbortSignal.timeout(SETTLEMENT_WAIT_MS), () =>
        client.workflow.getHandle(this.workflowId).signal(SETTLE_SIGNAL, settlement),
      )
      .catch(() => undefined);
  }

  private requestSync(): void {
    if (this.isSyncing) return this.wakeup.notify();
    this.isSyncing = true;
    void this.syncUntilIdle();
  }

  private async syncUntilIdle(): Promise<void> {
    let pollIntervalMs = MIN_POLL_INTERVAL_MS;
    // A worker that is shutting down settles by signal.
    while (this.waiters.size + this.heldIds.size + this.settlements.size > 0 && this.isWorkerRunning()) {
      try {
        const hasAnswers = await this.syncBatch();
        pollIntervalMs = hasAnswers
          ? MIN_POLL_INTERVAL_MS
          : Math.min(1.5 * pollIntervalMs, MAX_POLL_INTERVAL_MS);
        if (this.waiters.size > 0) await this.wakeup.wait(pollIntervalMs);
        else if (this.heldIds.size > 0) await this.wakeup.wait(RENEWAL_INTERVAL_MS);
      } catch (error) {
        if (!this.isWorkerRunning()) break;
        this.activity.log.warn('Could not reach a shared budget; trying again', {
          error: getSafeMessage(error),
        });
        for (const waiter of this.waiters.values()) waiter.onWait();
        await delay(Math.random() * MAX_POLL_INTERVAL_MS, undefined, { ref: false });
      }
    }
    this.onIdle();
  }

  /** Returns whether a request was answered. */
  private async syncBatch(): Promise<boolean> {
    this.wakeup.reset();
    const requests = [...this.waiters.values().take(MAX_REQUESTS_PER_UPDATE)].map(({ request }) => request);
    const settlements = [...this.settlements.keys()];
    const grants = Object.entries(
      await this.sendUpdate({ requests, renewedIds: [...this.heldIds], settlements }),
    );
    for (const settlement of settlements) {
      this.settlements.get(settlement)?.();
      this.settlements.delete(settlement);
    }
    for (const [id, grant] of grants) {
      const waiter = this.waiters.get(id);
      if (!waiter) continue;
      this.waiters.delete(id);
      if (grant.outputTokens > 0) this.heldIds.add(id);
      waiter.resolve(grant);
    }
    // The ledger grants in order, so if one request waits, all later ones do.
    if (grants.length < requests.length) for (const waiter of this.waiters.values()) waiter.onWait();
    if (grants.length === MAX_REQUESTS_PER_UPDATE) this.wakeup.notify();
    return grants.length > 0;
  }

  private sendUpdate(input: SyncInput): Promise<SyncResult> {
    const { client, taskQueue } = this.activity;
    const startWorkflowOperation = new WithStartWorkflowOperation(SHARED_BUDGET_WORKFLOW, {
      workflowId: this.workflowId,
      taskQueue,
      workflowIdConflictPolicy: 'USE_EXISTING',
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
      priority: { priorityKey: 1 },
    });
    // This replaces the abort signal of the activity that started the loop.
    return client.withAbortSignal(AbortSignal.timeout(RPC_TIMEOUT_MS), () =>
      client.workflow.executeUpdateWithStart(SYNC_UPDATE, { args: [input], startWorkflowOperation }),
    );
  }
}
