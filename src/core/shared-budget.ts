// The stored and wire types of a shared budget. Add only optional fields.
export const SHARED_BUDGET_WORKFLOW = 'sharedBudget';
export const SYNC_UPDATE = 'sync';
export const SETTLE_SIGNAL = 'settle';
export const LEDGER_QUERY = 'ledger';

/** A reservation that its worker has not renewed for this long counts as spent. */
export const RESERVATION_TTL_MS = 20_000;

export const BUDGET_PERIODS = ['day', 'month'] as const;
export type BudgetPeriod = (typeof BUDGET_PERIODS)[number];

/** One limit for all conversations of a task queue whose budgets have the same `key`. */
export interface SharedBudget {
  key: string;
  /** A calendar day or month in UTC. */
  period: BudgetPeriod;
  /** Input tokens, cached or not, plus output tokens. */
  tokens?: number;
  /** US dollars. */
  cost?: number;
}

export interface Spend {
  tokens: number;
  cost: number;
}

export const NO_SPEND: Readonly<Spend> = { tokens: 0, cost: 0 };

export interface ReservationRequest {
  /** Random. Repeating a request has no further effect. */
  id: string;
  /** Equal for the requests of one process, which are lost together. */
  workerId: string;
  /** All have the ledger's key. */
  budgets: SharedBudget[];
  tenant?: string;
  input: Spend;
  costPerOutputToken: number;
  /** In tokens. A grant is below `sufficient` only if the budget is nearly spent. */
  output: { minimum: number; sufficient: number; maximum: number };
}

export interface Settlement {
  id: string;
  spend: Spend;
}

/** All that one worker has to tell a ledger. */
export interface SyncInput {
  requests: ReservationRequest[];
  renewedIds: string[];
  settlements: Settlement[];
}

export interface ExhaustedLimit {
  budget: SharedBudget;
  dimension: keyof Spend;
}

/** The request is denied if `outputTokens` is 0. */
export interface Grant {
  outputTokens: number;
  /** Present if the rest of this limit covers no more than `outputTokens`. */
  limitedBy?: ExhaustedLimit;
}

/** By request id. A request that has to wait is absent. */
export type SyncResult = Record<string, Grant>;

export interface Reservation extends ReservationRequest {
  expiresAt: number;
  grant?: Grant;
  /** The worker was told of `grant`, so it may have called the model. */
  isDelivered?: true;
}

export interface Ledger {
  totals: Record<BudgetPeriod, Spend & { startsAt: number }>;
  /** In arrival order, including those that wait. */
  reservations: Reservation[];
  /** That of the latest request. */
  budget?: SharedBudget;
  /** The tenant of every request, or null if they differ or have none. */
  tenant?: string | null;
}

/** The spend of the current period. The optional fields are absent if no call has used the key. */
export interface SharedUsage extends Spend {
  key: string;
  /** Held for the model calls that are running. */
  reserved: Spend;
  period?: BudgetPeriod;
  /** The end of the period, in ISO 8601. */
  resetsAt?: string;
  /** As the latest call stated it. */
  limit?: Partial<Spend>;
  /** Present if all conversations that used the key have this tenant. */
  tenant?: string;
}

export function addSpend(first: Spend, second: Spend): Spend {
  return { tokens: first.tokens + second.tokens, cost: first.cost + second.cost };
}

export function computeRequestSpend(
  { input, costPerOutputToken }: Pick<ReservationRequest, 'input' | 'costPerOutputToken'>,
  outputTokens: number,
): Spend {
  return addSpend(input, { tokens: outputTokens, cost: outputTokens * costPerOutputToken });
}

export function isSharedBudgetList(value: unknown): value is SharedBudget[] {
  const isValid = (budget?: SharedBudget): boolean =>
    typeof budget?.key === 'string' && BUDGET_PERIODS.includes(budget.period);
  return Array.isArray(value) && value.every(isValid);
}
