import {
  ApplicationFailure,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  defineUpdate,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import {
  isSharedBudgetList,
  LEDGER_QUERY,
  SETTLE_SIGNAL,
  SYNC_UPDATE,
  type Ledger,
  type ReservationRequest,
  type Settlement,
  type SyncInput,
  type SyncResult,
} from '../core/shared-budget';
import { createLedger, getPeriodStart, settleReservations, syncLedger } from '../core/shared-ledger';
import { checkDecoded } from './tasks';

/** Every call under the budget waits while another worker replays this history, so it is kept short. */
const MAX_HISTORY_EVENTS = 1_000;

/**
 * Holds the ledger of one shared budget. Its handlers never wait, so an update is in flight for one
 * workflow task. It ends once a calendar month has ended that left it nothing to hold.
 */
export async function sharedBudget(ledger: Ledger = createLedger()): Promise<void> {
  checkDecoded(ledger);
  setHandler(defineQuery<Ledger>(LEDGER_QUERY), () => ledger);
  setHandler(
    defineUpdate<SyncResult, [SyncInput]>(SYNC_UPDATE),
    (input) => {
      checkDecoded(input);
      return syncLedger(ledger, input, Date.now());
    },
    {
      validator(input: SyncInput) {
        if (!isSyncInput(input))
          throw ApplicationFailure.nonRetryable('Only a Perdure worker sends this update.', 'invalid_input');
      },
    },
  );
  setHandler(defineSignal<[Settlement]>(SETTLE_SIGNAL), (settlement) => {
    checkDecoded(settlement);
    if (isSettlement(settlement)) settleReservations(ledger, [settlement], Date.now());
  });

  const isHistoryFull = (): boolean =>
    workflowInfo().continueAsNewSuggested || workflowInfo().historyLength > MAX_HISTORY_EVENTS;
  do {
    if (await condition(isHistoryFull, getPeriodStart('month', Date.now(), 1) - Date.now()))
      await continueAsNew<typeof sharedBudget>(ledger);
    settleReservations(ledger, [], Date.now());
  } while (
    ledger.reservations.length > 0 ||
    ledger.totals.month.startsAt >= getPeriodStart('month', Date.now())
  );
}

function isSyncInput(input: SyncInput | undefined): boolean {
  return (
    isArrayOf(input?.requests, isRequest) &&
    isArrayOf(input?.renewedIds, (id) => typeof id === 'string') &&
    isArrayOf(input?.settlements, isSettlement)
  );
}

function isRequest(request: Partial<ReservationRequest> | undefined): boolean {
  const { id, budgets, input, costPerOutputToken, output } = request ?? {};
  return (
    typeof id === 'string' &&
    isSharedBudgetList(budgets) &&
    [input?.tokens, input?.cost, costPerOutputToken].every(isAmount) &&
    [output?.minimum, output?.sufficient, output?.maximum].every(isAmount)
  );
}

function isSettlement(settlement: Partial<Settlement> | undefined): boolean {
  return [settlement?.spend?.tokens, settlement?.spend?.cost].every(isAmount);
}

function isAmount(value: unknown): boolean {
  return typeof value === 'number' && value >= 0;
}

function isArrayOf<Item>(items: Item[] | undefined, isValid: (item: Item) => boolean): boolean {
  return Array.isArray(items) && items.every(isValid);
}
