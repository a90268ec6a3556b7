// The rules of a shared budget. Its workflow replays them, so a change needs a patch.
import {
  addSpend,
  BUDGET_PERIODS,
  computeRequestSpend,
  NO_SPEND,
  RESERVATION_TTL_MS,
  type BudgetPeriod,
  type Grant,
  type Ledger,
  type Reservation,
  type ReservationRequest,
  type Settlement,
  type SharedBudget,
  type SharedUsage,
  type Spend,
  type SyncInput,
  type SyncResult,
} from './shared-budget';

/** One worker's reservations hold at most this share of a limit, which bounds the charge if it is lost. */
const MAX_WORKER_SHARE = 0.05;
/** Beyond its `sufficient` output, one request takes at most this share of what can still be reserved. */
const MAX_REQUEST_SHARE = 0.1;
/** For this long, a worker that was cut off can still renew or settle an expired reservation. */
const EXPIRED_RETENTION_MS = 600_000;
/** A request that its worker no longer repeats is dropped after this, with any grant that it has not received. */
const WAITER_TTL_MS = 5_000;
/** Keeps the ledger within Temporal's payload limit. Further requests wait outside it. */
const MAX_RESERVATIONS = 1_500;

const DIMENSIONS = ['tokens', 'cost'] as const;

interface Balance {
  spent: Record<BudgetPeriod, Spend>;
  reserved: Spend;
}

export function createLedger(): Ledger {
  const total = { ...NO_SPEND, startsAt: 0 };
  return { totals: { day: total, month: total }, reservations: [] };
}

/** The start of the period that contains `time`, or of the one `offset` periods later. */
export function getPeriodStart(period: BudgetPeriod, time: number, offset = 0): number {
  const date = new Date(time);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
  return period === 'day'
    ? Date.UTC(year, month, date.getUTCDate() + offset)
    : Date.UTC(year, month + offset);
}

export function syncLedger(ledger: Ledger, input: SyncInput, now: number): SyncResult {
  settleReservations(ledger, input.settlements, now);
  const byId = new Map(ledger.reservations.map((reservation) => [reservation.id, reservation]));
  for (const request of input.requests) {
    if (byId.has(request.id) || byId.size >= MAX_RESERVATIONS) continue;
    byId.set(request.id, { ...request, expiresAt: now });
    ledger.budget = request.budgets.at(-1);
    ledger.tenant = [undefined, request.tenant].includes(ledger.tenant as string)
      ? (request.tenant ?? null)
      : null;
  }
  for (const id of [...input.renewedIds, ...input.requests.map(({ id }) => id)]) {
    const reservation = byId.get(id);
    if (reservation)
      reservation.expiresAt = now + (reservation.isDelivered ? RESERVATION_TTL_MS : WAITER_TTL_MS);
  }
  ledger.reservations = [...byId.values()];
  grantInOrder(ledger, now);

  const result: SyncResult = {};
  for (const { id } of input.requests) {
    const reservation = byId.get(id);
    if (!reservation?.grant) continue;
    result[id] = reservation.grant;
    if (reservation.grant.outputTokens > 0)
      Object.assign(reservation, { isDelivered: true, expiresAt: now + RESERVATION_TTL_MS });
    else byId.delete(id);
  }
  ledger.reservations = [...byId.values()];
  return result;
}

/** Also removes expired reservations. A call counts in the period in which it ends. */
export function settleReservations(ledger: Ledger, settlements: readonly Settlement[], now: number): void {
  const spendById = new Map(settlements.map(({ id, spend }) => [id, spend]));
  ledger.reservations = ledger.reservations.filter((reservation) => {
    const { id, expiresAt, isDelivered } = reservation;
    const spend = spendById.get(id);
    if (spend) recordSpend(ledger, spend, now);
    else if (now < expiresAt + (isDelivered ? EXPIRED_RETENTION_MS : 0)) return true;
    else if (isDelivered) recordSpend(ledger, getReservedSpend(reservation), expiresAt);
    return false;
  });
}

export function getLedgerUsage(key: string, ledger: Ledger, now: number): SharedUsage {
  if (!ledger.budget) return { key, ...NO_SPEND, reserved: { ...NO_SPEND } };
  const { period, tokens, cost } = ledger.budget;
  const { spent, reserved } = computeBalance(ledger, now);
  const resetsAt = new Date(getPeriodStart(period, now, 1)).toISOString();
  const tenant = ledger.tenant ?? undefined;
  return { key, ...spent[period], reserved, period, resetsAt, limit: { tokens, cost }, tenant };
}

function recordSpend({ totals }: Ledger, spend: Spend, time: number): void {
  for (const period of BUDGET_PERIODS) {
    const startsAt = getPeriodStart(period, time);
    const total = totals[period];
    if (startsAt >= total.startsAt)
      totals[period] = { ...addSpend(startsAt === total.startsAt ? total : NO_SPEND, spend), startsAt };
  }
}

function getReservedSpend(reservation: Reservation): Spend {
  const outputTokens = reservation.grant?.outputTokens;
  return outputTokens ? computeRequestSpend(reservation, outputTokens) : NO_SPEND;
}

/** The vendor may bill all of an expired reservation, so that counts as spent. */
function computeBalance({ totals, reservations }: Ledger, now: number): Balance {
  const sumSpend = (initial: Spend, isIncluded: (reservation: Reservation) => boolean): Spend =>
    reservations.filter(isIncluded).map(getReservedSpend).reduce(addSpend, addSpend(initial, NO_SPEND));
  const computeSpent = (period: BudgetPeriod): Spend => {
    const startsAt = getPeriodStart(period, now);
    return sumSpend(
      totals[period].startsAt >= startsAt ? totals[period] : NO_SPEND,
      ({ isDelivered, expiresAt }) => isDelivered === true && expiresAt >= startsAt && expiresAt <= now,
    );
  };
  return {
    spent: { day: computeSpent('day'), month: computeSpent('month') },
    reserved: sumSpend(NO_SPEND, ({ expiresAt }) => expiresAt > now),
  };
}

/** A request overtakes only those that wait for their own worker's share, so small ones cannot starve a large one. */
function grantInOrder(ledger: Ledger, now: number): void {
  const balance = computeBalance(ledger, now);
  const reservedByWorker = new Map<string, Spend>();
  const countForWorker = (reservation: Reservation): void => {
    const { workerId } = reservation;
    reservedByWorker.set(
      workerId,
      addSpend(reservedByWorker.get(workerId) ?? NO_SPEND, getReservedSpend(reservation)),
    );
  };
  ledger.reservations.filter(({ expiresAt }) => expiresAt > now).forEach(countForWorker);
  const fullWorkerIds = new Set<string>();
  for (const reservation of ledger.reservations) {
    if (reservation.grant || fullWorkerIds.has(reservation.workerId)) continue;
    const grant = computeGrant(reservation, balance, reservedByWorker.get(reservation.workerId) ?? NO_SPEND);
    if (grant === 'budget-reserved') return;
    if (grant === 'worker-full') {
      fullWorkerIds.add(reservation.workerId);
      continue;
    }
    reservation.grant = grant;
    balance.reserved = addSpend(balance.reserved, getReservedSpend(reservation));
    countForWorker(reservation);
  }
}

/** Returns the reason if `request` has to wait for other reservations to settle. */
function computeGrant(
  request: ReservationRequest,
  { spent, reserved }: Balance,
  workerReserved: Spend,
): Grant | 'budget-reserved' | 'worker-full' {
  const { input, costPerOutputToken, output } = request;
  const limits = request.budgets.flatMap((budget: SharedBudget) =>
    DIMENSIONS.flatMap((dimension) => {
      const limit = budget[dimension];
      if (limit === undefined) return [];
      const perToken = dimension === 'tokens' ? 1 : costPerOutputToken || Number.MIN_VALUE;
      const toOutputTokens = (amount: number): number => Math.floor((amount - input[dimension]) / perToken);
      const remaining = limit - spent[budget.period][dimension];
      const available = remaining - reserved[dimension];
      const workerAvailable = MAX_WORKER_SHARE * limit - workerReserved[dimension];
      return {
        limitedBy: { budget, dimension },
        remainingOutput: toOutputTokens(remaining),
        availableOutput: toOutputTokens(available),
        workerOutput: toOutputTokens(workerAvailable),
        shareOutput: toOutputTokens(MAX_REQUEST_SHARE * Math.min(available, workerAvailable)),
      };
    }),
  );
  const shareOutput = Math.min(output.maximum, ...limits.map((limit) => limit.shareOutput));
  let grant: Grant = { outputTokens: Math.max(output.sufficient, shareOutput) };
  for (const { remainingOutput, limitedBy } of limits) {
    if (remainingOutput < output.minimum) return { outputTokens: 0, limitedBy };
    if (remainingOutput < grant.outputTokens) grant = { outputTokens: remainingOutput, limitedBy };
  }
  if (workerReserved.tokens > 0 && limits.some(({ workerOutput }) => workerOutput < grant.outputTokens))
    return 'worker-full';
  return limits.some(({ availableOutput }) => availableOutput < grant.outputTokens)
    ? 'budget-reserved'
    : grant;
}
