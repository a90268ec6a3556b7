import { defineAgent, defineQuestionTool, defineTool, ToolError } from 'perdure';
import { z } from 'zod';
import { exampleModel } from '../model';
import { POLICY, refundRules } from './mock-rules';

const orders = new Map([
  ['123', { total: 49, refunded: false }],
  ['124', { total: 310, refunded: false }],
  ['125', { total: 75, refunded: false }],
]);

function getOrder(orderId: string) {
  const order = orders.get(orderId);
  if (!order) throw new ToolError('not_found', `There is no order ${orderId}.`);
  return order;
}

const refundOrder = defineTool({
  name: 'refund_order',
  description: 'Refunds an order in full. Use only when the user asks for a refund.',
  input: z.object({ orderId: z.string().describe('The order number, such as 123') }),
  approval: {
    // Nobody is asked to approve a call that will fail.
    when: ({ orderId }) => orders.get(orderId)?.refunded === false,
    preview: ({ orderId }) => `Refund $${getOrder(orderId).total.toFixed(2)} for order ${orderId}`,
  },
  run({ orderId }) {
    const order = getOrder(orderId);
    if (order.refunded) throw new ToolError('already_refunded', `Order ${orderId} was refunded before.`);
    order.refunded = true;
    // Demonstrates an unknown outcome: the refund is paid, and its response is lost.
    if (orderId === '125') throw new Error('The connection to the payment provider was reset.');
    return { orderId, amount: order.total };
  },
});

const getTimeZone = defineTool({
  name: 'get_time_zone',
  description: "Reads the time zone of the user's browser. Use before you schedule a pickup.",
  input: z.object({}),
  output: z.object({ timeZone: z.string().max(64) }),
  effect: 'read',
  executor: 'client',
});

export const tools = [refundOrder, getTimeZone, defineQuestionTool()];

export const { model, notice } = exampleModel(refundRules, { wordMs: 100 });

export default [
  defineAgent({
    name: 'refunds',
    model,
    instructions: `You help the staff of a shop with refunds. Be brief. The policy: ${POLICY}`,
    tools,
  }),
];
