import { anthropic, defineAgent } from 'perdure';
import { fromAiSdkTools } from 'perdure/ai-sdk';
import { connect } from 'perdure/client';
import { z } from 'zod';

const agent = defineAgent({ name: 'assistant', model: anthropic('claude-sonnet-5-6'), output: z.number() });
// The optional peer `ai` is not installed.
fromAiSdkTools({});
const client = await connect();
const result = await client.run('assistant', 'Where is order 123?');
console.log(result.text);
await client.close();

// @ts-expect-error -- the declarations were found, so the output is a number
export const typed = async (): Promise<string> => client.extract(agent, '');
