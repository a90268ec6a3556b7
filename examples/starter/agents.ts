import { anthropic, defineAgent, defineTool, openai, openaiCompatible, ToolError } from 'perdure';
import { z } from 'zod';

const ORDERS = new Map([
  ['123', { status: 'shipped', total: 616 }],
  ['124', { status: 'processing', total: 564 }],
]);

const getOrder = defineTool({
  name: 'get_order',
  description: "Returns an order's status and total. Use when asked about one order by its number.",
  input: z.object({ orderId: z.string().describe('The order number, such as "123".') }),
  output: z.object({ status: z.string(), total: z.number() }),
  // A read is retried. Without this line a tool counts as a write, and runs at most once.
  effect: 'read',
  run({ orderId }) {
    const order = ORDERS.get(orderId);
    if (!order) throw new ToolError('not_found', `There is no order ${orderId}.`);
    return order;
  },
});

export default [
  defineAgent({
    name: 'assistant',
    model: chooseModel(),
    instructions: 'You help the customers of a shop. Take every fact from a tool.',
    tools: [getOrder],
  }),
];

/** Follows `.env`. Once you have chosen a model, just name it. */
function chooseModel() {
  const { LOCAL_MODEL, LOCAL_MODEL_URL, OPENAI_API_KEY, ANTHROPIC_API_KEY } = process.env;
  if (LOCAL_MODEL)
    return openaiCompatible(LOCAL_MODEL, { baseURL: LOCAL_MODEL_URL || 'http://localhost:11434/v1' });
  return OPENAI_API_KEY && !ANTHROPIC_API_KEY ? openai('gpt-6.2-sol') : anthropic('claude-sonnet-5-6');
}
