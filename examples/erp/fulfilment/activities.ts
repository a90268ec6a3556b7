/** Temporal retries these, so each is idempotent for its `sagaId`. */
import { ApplicationFailure } from '@temporalio/common';
import { query } from '../database';
import type { OrderRequest, PlacedOrder } from './contract';

/** The table's triggers adjust `products.in_stock`. */
export async function reserveStock(sagaId: string, { sku, quantity }: OrderRequest): Promise<void> {
  query(
    `INSERT OR IGNORE INTO reservations SELECT :sagaId, sku, :quantity FROM products
     WHERE sku = :sku AND in_stock >= :quantity`,
    { sagaId, sku, quantity },
  );
  if (query('SELECT 1 FROM reservations WHERE saga_id = :sagaId', { sagaId }).length === 0)
    throw ApplicationFailure.nonRetryable(`Fewer than ${quantity} of ${sku} are in stock.`, 'OutOfStock');
}

export async function releaseStock(sagaId: string): Promise<void> {
  query('DELETE FROM reservations WHERE saga_id = :sagaId', { sagaId });
}

export async function chargeCustomer(sagaId: string, request: OrderRequest): Promise<void> {
  query(
    `INSERT OR IGNORE INTO charges (saga_id, customer_id, amount_cents)
     SELECT :sagaId, customers.id, price_cents * :quantity FROM customers, products
     WHERE email = :customerEmail AND sku = :sku AND NOT EXISTS (
       SELECT 1 FROM invoices JOIN orders ON orders.id = order_id
       WHERE customer_id = customers.id AND invoices.status = 'overdue')`,
    { sagaId, ...request },
  );
  if (query('SELECT 1 FROM charges WHERE saga_id = :sagaId', { sagaId }).length === 0) {
    const message = `${request.customerEmail} is not a customer, or has an overdue invoice.`;
    throw ApplicationFailure.nonRetryable(message, 'PaymentDeclined');
  }
}

export async function refundCharge(sagaId: string): Promise<void> {
  query("UPDATE charges SET status = 'refunded' WHERE saga_id = :sagaId", { sagaId });
}

export async function shipOrder(sagaId: string, { sku, quantity }: OrderRequest): Promise<PlacedOrder> {
  const [charge] = query<{ orderId: string; customerId: number; cents: number }>(
    `SELECT CAST(1000 + id AS TEXT) AS orderId, customer_id AS customerId, amount_cents AS cents
     FROM charges WHERE saga_id = :sagaId`,
    { sagaId },
  );
  const { orderId, customerId, cents } = charge!;
  query("INSERT OR IGNORE INTO orders VALUES (:orderId, :customerId, 'shipped', date())", {
    orderId,
    customerId,
  });
  query('INSERT OR IGNORE INTO order_lines VALUES (:orderId, :sku, :quantity, :priceCents)', {
    orderId,
    sku,
    quantity,
    priceCents: cents / quantity,
  });
  return { orderId, total: cents / 100 };
}
