import { anthropic, defineAgent } from 'perdure';
import type { PerdureClient } from 'perdure/client';
import { exampleModel } from '../model';
import { overloadedClient } from '../mock/server';

const { model } = exampleModel(() => 'Yes, I am here.');

export const agents = [
  defineAgent({
    name: 'resilient',
    model: anthropic('overloaded', { client: overloadedClient() }),
    fallback: [model],
  }),
];

export async function show(client: PerdureClient): Promise<void> {
  const result = await client.run('resilient', 'Are you there?');
  for (const { model, code } of result.fallbacks ?? []) console.log(`Passed over ${model}: ${code}`);
  console.log(`${result.model}: ${result.error?.message ?? result.text}`);
}
