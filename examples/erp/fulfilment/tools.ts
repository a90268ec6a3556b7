/** The tools whose calls complete later. */
import { defineTool, defineWorkflowTool, ToolError } from 'perdure';
import { z } from 'zod';
import { query } from '../database';
import { PlacedOrder, Shipment } from '../records';
import { getOrder } from '../tools';
import { getOrderTaskQueue } from './contract';

const UNGATED_QUANTITY = 10;

export const bookShipment = defineTool({
  name: 'book_shipment',
  description:
    'Books a carrier and waits for the pickup. Use when asked to ship an order that is processing.',
  input: getOrder.input,
  output: Shipment,
  // The token is the same on every attempt, so a retry finds its own booking.
  effect: 'idempotent',
  run({ orderId }, { callbackToken, defer }) {
    // The table represents the carrier's API, which takes the token and returns it with its webhook.
    const values = { orderId, callbackToken };
    query(
      `INSERT OR IGNORE INTO carrier_bookings SELECT id, :callbackToken FROM orders
       WHERE id = :orderId AND status = 'processing'`,
      values,
    );
    const bookings = query(
      'SELECT 1 FROM carrier_bookings WHERE order_id = :orderId AND callback_token = :callbackToken',
      values,
    );
    if (bookings.length === 0)
      throw new ToolError('not_shippable', `Order #${orderId} is unknown, shipped or booked already.`);
    return defer({ timeout: '2 days' });
  },
});

export const placeOrder = defineWorkflowTool({
  name: 'place_order',
  description: 'Reserves a product, charges the customer and ships it. Use when asked for a new order.',
  input: z.object({
    customerEmail: z.email().describe("The customer's address."),
    sku: z
      .string()
      .regex(/^[A-Z]{2}-\d+$/)
      .describe('As search_products gives it, such as "FU-210".'),
    quantity: z.int().min(1).max(1000).describe('The number of units.'),
  }),
  output: PlacedOrder,
  approval: { when: ({ quantity }) => quantity > UNGATED_QUANTITY },
  workflowType: 'placeOrder',
  taskQueue: getOrderTaskQueue(),
  // The workflow fails with one of these only after its compensations.
  errorTypes: ['OutOfStock', 'PaymentDeclined', 'OrderCancelled'],
});
