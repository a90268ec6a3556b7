/** The tools that change something. Each waits for a person in its own way. */
import { definePlannedTool, defineTool, ToolError } from 'perdure';
import { z } from 'zod';
import { query } from './database';
import { Email, QueuedEmail, Refund } from './records';

const UNGATED_REFUND_DOLLARS = 100;

/** What is sent is the recorded preview, and only after the user has seen it and written again. */
export const [planEmail, sendEmail] = definePlannedTool({
  plan: {
    name: 'plan_email',
    description: 'Drafts an email to a customer. Use when the user asks for an email to be sent.',
    input: z.object({
      to: z.email().describe("A customer's address, as get_order gives it."),
      subject: z.string().min(1).max(200).describe('One line.'),
      body: z.string().min(1).max(5000).describe('Plain text.'),
    }),
    output: Email,
    run(email) {
      const [customer] = query('SELECT id FROM customers WHERE email = :to', { to: email.to });
      if (!customer)
        throw new ToolError('unknown_recipient', `${email.to} is not the address of a customer.`);
      return email;
    },
  },
  commit: {
    name: 'send_email',
    description: 'Queues a drafted email. Use when the user has agreed to the draft.',
    output: QueuedEmail,
    run(email, { idempotencyKey }) {
      const [queued] = query<QueuedEmail>(
        `INSERT INTO outbox (idempotency_key, recipient, subject, body) VALUES (:idempotencyKey, :to, :subject, :body)
         RETURNING id AS emailId, recipient AS "to"`,
        { ...email, idempotencyKey },
      );
      return queued!;
    },
  },
});

export const issueRefund = defineTool({
  name: 'issue_refund',
  description:
    "Pays back a part or all of an order's paid invoice. Use only when the user asks for a refund.",
  input: z.object({
    orderId: z.string().regex(/^\d+$/).describe('The order number without "#", such as "123".'),
    amount: z.number().min(0.01).max(100_000).multipleOf(0.01).describe('In US dollars.'),
    reason: z.string().min(1).max(500).describe("Why, in the user's words."),
  }),
  output: Refund,
  // The table holds one row for each idempotency key, so a retry after a crash pays nothing more.
  effect: 'idempotent',
  approval: {
    when: ({ amount }) => amount > UNGATED_REFUND_DOLLARS,
    preview: ({ orderId, amount }) =>
      `Refund $${amount.toFixed(2)} on order #${orderId}. Refunded so far: $${(refundedCents(orderId) / 100).toFixed(2)}.`,
  },
  run({ orderId, amount, reason }, { idempotencyKey }) {
    // One statement checks and pays, so that two refunds side by side cannot both take the last dollar.
    const [refund] = query<Refund>(
      `INSERT INTO refunds (idempotency_key, order_id, amount_cents, reason)
       SELECT :idempotencyKey, :orderId, :cents, :reason
       WHERE :cents <= (SELECT total(amount_cents) FROM invoices WHERE order_id = :orderId AND status = 'paid')
         - (SELECT total(amount_cents) FROM refunds WHERE order_id = :orderId AND idempotency_key != :idempotencyKey)
       ON CONFLICT (idempotency_key) DO UPDATE SET id = id
       RETURNING id AS refundId, order_id AS orderId, amount_cents / 100.0 AS amount`,
      { idempotencyKey, orderId, cents: Math.round(amount * 100), reason },
    );
    if (!refund)
      throw new ToolError('not_refundable', `Order #${orderId} has no payment that large left to refund.`);
    return refund;
  },
  // Runs if no attempt reported a result. The row's existence is the outcome.
  reconcile(_input, { idempotencyKey }) {
    const [refund] = query<Refund>(
      `SELECT id AS refundId, order_id AS orderId, amount_cents / 100.0 AS amount
       FROM refunds WHERE idempotency_key = :idempotencyKey`,
      { idempotencyKey },
    );
    return refund ? { status: 'applied', data: refund } : { status: 'not_applied' };
  },
});

function refundedCents(orderId: string): number {
  const sql = 'SELECT total(amount_cents) AS sum FROM refunds WHERE order_id = :orderId';
  return query<{ sum: number }>(sql, { orderId })[0]!.sum;
}
