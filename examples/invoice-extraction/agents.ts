import { defineAgent } from 'perdure';
import { z } from 'zod';
import { exampleModel } from '../model';
import { extractionRules } from './mock-rules';

const { model, notice } = exampleModel(extractionRules);

export const invoiceExtractor = defineAgent({
  name: 'invoice-extractor',
  model,
  instructions: 'Extract the invoice in the message. Copy its values, and use null for those that it lacks.',
  output: z.object({
    invoiceNumber: z.string().nullable(),
    vendor: z.string().nullable().describe('The company that issued the invoice.'),
    dueOn: z.iso.date().nullable(),
    currency: z.string().length(3).nullable().describe('An ISO 4217 code, such as USD.'),
    lines: z.array(z.object({ description: z.string(), quantity: z.number(), unitPrice: z.number() })),
    total: z.number().nullable(),
  }),
});

export default [invoiceExtractor];

export function setup(): void {
  console.log(notice);
}
