import { anthropic, openai, type ModelSettings } from 'perdure';
import { createMockClient, type Rules } from './mock/server';

/** The vendor whose key is set, else a mock that follows `rules`. Your own agents just name a model. */
export function exampleModel(
  rules: Rules,
  { wordMs = 0, price }: { wordMs?: number } & Pick<ModelSettings, 'price'> = {},
) {
  if (process.env.ANTHROPIC_API_KEY) {
    return {
      model: anthropic('claude-sonnet-5-6', { price }),
      notice: 'Model: claude-sonnet-5-6 (Anthropic)',
    };
  }
  if (process.env.OPENAI_API_KEY) {
    return { model: openai('gpt-6.2-sol', { price }), notice: 'Model: gpt-6.2-sol (OpenAI)' };
  }
  return {
    model: anthropic('mock', { client: createMockClient(rules, wordMs), price }),
    notice: 'Model: a rule-based mock, because neither ANTHROPIC_API_KEY nor OPENAI_API_KEY is set',
  };
}
