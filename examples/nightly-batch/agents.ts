import { defineAgent, type TurnEndEvent } from 'perdure';
import { z } from 'zod';
import { invoiceExtractor } from '../invoice-extraction/agents';
import { extractionRules } from '../invoice-extraction/mock-rules';
import { exampleModel } from '../model';

// With a price, in US dollars per million tokens, each result has its cost.
const { model, notice } = exampleModel(extractionRules, { price: { input: 3, output: 15 } });
const context = z.object({ webhookUrl: z.url() });

export default [defineAgent({ ...invoiceExtractor, name: 'batch-extractor', model, context })];

export function setup(): void {
  console.log(notice);
}

export async function onTurnEnd(event: TurnEndEvent<z.input<typeof context>>): Promise<void> {
  const { id, conversationId, result } = event;
  const { status, output, usage } = result;
  const response = await fetch(event.context.webhookUrl, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ id, conversationId, status, output, cost: usage.cost }),
  });
  // After an error, the hook is called again with the same id.
  if (!response.ok) throw new Error(`The webhook responded with status ${response.status}.`);
}
