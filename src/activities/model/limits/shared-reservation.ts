import { randomUUID } from 'node:crypto';
import {
  computeRequestSpend,
  NO_SPEND,
  type ExhaustedLimit,
  type Grant,
  type SharedBudget,
  type Spend,
} from '../../../core/shared-budget';
import type { HookRejection } from '../../../core/tasks';
import { getLedgerWorkflowId } from '../../../storage/shared-usage';
import type { TaskContext } from '../../context';
import type { ModelInvocation } from '../../middleware';
import { getRequestRates, MIN_OUTPUT_TOKENS, SAFE_OUTPUT_TOKENS, type RequestRates } from '../output-limit';
import { LedgerClient } from './ledger-client';

/** The output cap of a step whose model has no known limit. A truncated reply is retried with double. */
const UNKNOWN_MODEL_OUTPUT_TOKENS = 16_384;

const WORKER_ID = randomUUID();

export interface ReservationOptions {
  inputTokens: number;
  tenant?: string;
  /** A lower cap has truncated this step's reply. */
  needsFullCap: boolean;
  onWait: () => void;
}

/** One request's reservations in all its shared budgets. */
export class SharedReservation {
  /** The lowest grant. The request is denied if its `outputTokens` is 0. */
  grant: Grant;
  readonly maximumOutputTokens: number;
  readonly hasCostLimit: boolean;
  private readonly id = randomUUID();
  private readonly ledgers: LedgerClient[] = [];
  private readonly rates: RequestRates;

  constructor(
    private readonly budgets: readonly SharedBudget[],
    private readonly invocation: ModelInvocation,
    private readonly context: TaskContext,
    private readonly options: ReservationOptions,
  ) {
    const { model, request, purpose } = invocation;
    this.maximumOutputTokens =
      request.maxOutputTokens ??
      model.settings.maxOutputTokens ??
      model.defaultOutputTokens ??
      (purpose === 'step' ? UNKNOWN_MODEL_OUTPUT_TOKENS : SAFE_OUTPUT_TOKENS);
    this.grant = { outputTokens: this.maximumOutputTokens };
    this.hasCostLimit = budgets.some(({ cost }) => cost !== undefined);
    this.rates = getRequestRates(model, options.inputTokens, this.hasCostLimit || !!model.settings.price);
  }

  /** Takes the keys in sorted order, so that two requests cannot wait for each other. Always call `settle` after it. */
  async reserve(): Promise<void> {
    const { model, purpose } = this.invocation;
    const { tenant, needsFullCap, onWait } = this.options;
    const { leastOutputTokens = MIN_OUTPUT_TOKENS, settings } = model;
    // Only a step is sent again if a lower cap truncates it.
    const sufficientTokens =
      needsFullCap || settings.maxOutputTokens
        ? Infinity
        : leastOutputTokens + (purpose === 'step' ? SAFE_OUTPUT_TOKENS : UNKNOWN_MODEL_OUTPUT_TOKENS);
    for (const key of [...new Set(this.budgets.map((budget) => budget.key))].sort()) {
      const maximum = this.grant.outputTokens;
      const minimum = Math.min(maximum, leastOutputTokens);
      const output = { minimum, sufficient: Math.min(maximum, sufficientTokens), maximum };
      const budgets = this.budgets.filter((budget) => budget.key === key);
      const ledger = getLedgerClient(this.context, key);
      const request = { id: this.id, workerId: WORKER_ID, budgets, tenant, ...this.rates, output };
      const grant = await ledger.reserve(request, this.context.activity.cancellationSignal, onWait);
      if (grant.outputTokens < maximum) this.grant = grant;
      if (grant.outputTokens === 0) return;
      this.ledgers.push(ledger);
    }
  }

  /** For a request whose usage the vendor did not report. */
  estimateSpend(outputTokens: number): Spend {
    return computeRequestSpend(this.rates, Math.min(outputTokens, this.grant.outputTokens));
  }

  async settle(spend: Spend = NO_SPEND): Promise<void> {
    const signal = this.context.activity.cancellationSignal;
    await Promise.all(this.ledgers.map((ledger) => ledger.settle({ id: this.id, spend }, signal)));
  }
}

export function createBudgetRejection({ budget, dimension }: ExhaustedLimit): HookRejection {
  const limit = dimension === 'cost' ? `$${budget.cost}` : `${budget.tokens} tokens`;
  const message = `The shared budget "${budget.key}" of ${limit} a ${budget.period} does not cover the next call. Wait for the next ${budget.period} (UTC), or raise budget.shared.${dimension}.`;
  return { status: 'budget_exceeded', error: { code: `budget_${dimension}`, message } };
}

function getLedgerClient({ ledgerClients, activity, isRunning }: TaskContext, key: string): LedgerClient {
  const { client, log, info } = activity;
  const { taskQueue } = info;
  return ledgerClients.getOrInsertComputed(
    key,
    () =>
      new LedgerClient(getLedgerWorkflowId(taskQueue, key), { client, log, taskQueue }, isRunning, () =>
        ledgerClients.delete(key),
      ),
  );
}
