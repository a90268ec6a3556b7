import { anthropic, defineAgent } from 'perdure';
import { connect, type PerdureClient } from 'perdure/client';
import { z } from 'zod';

const agent = defineAgent({ name: 'assistant', model: anthropic('claude-sonnet-5-6'), output: z.number() });

void connect().then(async (client) => {
  console.log((await client.run('assistant', 'Where is order 123?')).text);
  await client.close();
});

// @ts-expect-error -- the declarations were found, so the output is a number
export const typed = (client: PerdureClient): Promise<string> => client.extract(agent, '');
