import { defineAgent, defineSubagent } from 'perdure';
import type { PerdureClient } from 'perdure/client';
import { exampleModel } from '../model';

const PHRASES = { French: 'Merci', German: 'Danke' };

const translator = defineAgent({
  name: 'translator',
  model: exampleModel(({ question }) => (question.includes('French') ? PHRASES.French : PHRASES.German))
    .model,
  instructions: 'Reply with the translation alone.',
});

const editor = defineAgent({
  name: 'editor',
  model: exampleModel(({ results }) =>
    results.length > 0
      ? results.map(({ result }) => (result.success ? result.data : result.error.message)).join(', ')
      : Object.keys(PHRASES).map((language) => ({
          name: 'translator',
          input: { message: `Into ${language}: Thank you` },
        })),
  ).model,
  instructions: 'Leave every translation to the translator.',
  tools: [defineSubagent({ agent: translator, description: 'Use to translate one text into one language.' })],
});

export const agents = [editor, translator];

export async function show(client: PerdureClient): Promise<void> {
  const turn = await client.start('editor', 'Put "Thank you" into French and German.');
  for await (const event of turn.events()) {
    if (event.type === 'tool-call') console.log(`${event.name} ${event.arguments}`);
    if (event.type === 'turn-end') console.log(event.result.error?.message ?? event.result.text);
  }
}
