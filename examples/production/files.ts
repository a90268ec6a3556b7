import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { defineAgent, defineTool, withFiles } from 'perdure';
import type { PerdureClient } from 'perdure/client';
import { z } from 'zod';
import { exampleModel } from '../model';

const INVOICE = path.join(__dirname, 'invoice.pdf');

const getInvoice = defineTool({
  name: 'get_invoice',
  description: 'Use to see our copy of the invoice.',
  input: z.object({}),
  effect: 'read',
  run: async () => withFiles({ number: 456 }, [{ name: 'ours.pdf', data: await readFile(INVOICE) }]),
});

const { model } = exampleModel(({ results }) =>
  results.length > 0 ? 'It takes a real model to compare them.' : [{ name: 'get_invoice', input: {} }],
);

export const agents = [defineAgent({ name: 'clerk', model, tools: [getInvoice] })];

export async function show(client: PerdureClient): Promise<void> {
  const id = randomUUID();
  const files = [{ name: 'theirs.pdf', data: await readFile(INVOICE) }];
  const result = await client.run('clerk', 'Does this match your copy?', { id, files });
  for (const message of await client.open(id).transcript()) {
    if (message.role === 'assistant') continue;
    for (const file of message.files ?? [])
      console.log(`From the ${message.role}: ${file.name}, ${file.bytes} bytes`);
  }
  console.log(result.error?.message ?? result.text);
}
