/** Simulates the carrier's webhook for one order: npx jiti examples/erp/fulfilment/carrier.ts 125 */
import { connect } from 'perdure/client';
import { openDatabase, query } from '../database';

async function confirmPickup(orderId = ''): Promise<void> {
  openDatabase();
  const [booking] = query<{ token: string }>(
    'SELECT callback_token AS token FROM carrier_bookings WHERE order_id = :orderId',
    { orderId },
  );
  if (!booking)
    throw new Error(`Order "${orderId}" has no booking. Ask the fulfilment agent to ship it first.`);
  query("UPDATE orders SET status = 'shipped' WHERE id = :orderId", { orderId });
  const client = await connect();
  try {
    const data = { orderId, trackingNumber: `TRK-${orderId}` };
    const { duplicate } = await client.completeCallback(booking.token, { data });
    console.log(duplicate ? 'The pickup was confirmed already.' : 'The pickup is confirmed.');
  } finally {
    await client.close();
  }
}

confirmPickup(process.argv[2]).catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
