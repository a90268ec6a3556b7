import { defineAgent, defineTool } from 'perdure';
import type { PerdureClient } from 'perdure/client';
import { z } from 'zod';
import { exampleModel } from '../model';

const readPage = defineTool({
  name: 'read_page',
  description: 'Use to read one page of the archive.',
  input: z.object({ page: z.int().min(1).max(1_000).describe('The page number.') }),
  effect: 'read',
  run: ({ page }) => ({ text: 'Nothing about the lost parcel here.', nextPage: page + 1 }),
});

const { model } = exampleModel(({ results }) => [{ name: 'read_page', input: { page: results.length + 1 } }]);

export const agents = [
  defineAgent({
    name: 'archivist',
    model,
    tools: [readPage],
    budget: { turn: { toolCalls: 3, tokens: 50_000 } },
  }),
];

export async function show(client: PerdureClient): Promise<void> {
  const result = await client.run(
    'archivist',
    'Read the archive from page 1 until you find the lost parcel.',
  );
  console.log(
    `${result.status} after ${result.toolCalls} tool calls. ${result.error?.message ?? result.text}`,
  );
}
