/** An ordinary Temporal workflow, which imports nothing from Perdure. */
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  proxyActivities,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type * as activities from './activities';
import type { OrderRequest, PlacedOrder } from './contract';

const PACKING_DURATION = '3 seconds';

const { reserveStock, releaseStock, chargeCustomer, refundCharge, shipOrder } = proxyActivities<
  typeof activities
>({ startToCloseTimeout: '30 seconds' });

/** Reserves, charges and ships. On a failure or a cancellation, it reverses the completed steps. */
export async function placeOrder(request: OrderRequest): Promise<PlacedOrder> {
  const sagaId = workflowInfo().workflowId;
  const compensations: (() => Promise<void>)[] = [];
  try {
    // An activity that outlived its cancellation could have its effect after the compensations.
    await CancellationScope.nonCancellable(async () => {
      await reserveStock(sagaId, request);
      compensations.push(() => releaseStock(sagaId));
      await chargeCustomer(sagaId, request);
      compensations.push(() => refundCharge(sagaId));
    });
    await sleep(PACKING_DURATION);
    return await CancellationScope.nonCancellable(() => shipOrder(sagaId, request));
  } catch (error) {
    await CancellationScope.nonCancellable(async () => {
      for (const compensate of compensations.toReversed()) await compensate();
    });
    // A plain cancellation would not tell the caller that no effect remains.
    if (isCancellation(error))
      throw ApplicationFailure.nonRetryable(
        'The order was cancelled. The stock is released and the charge refunded.',
        'OrderCancelled',
      );
    throw error instanceof ActivityFailure ? (error.cause ?? error) : error;
  }
}
