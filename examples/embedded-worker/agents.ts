import { defineAgent } from 'perdure';
import { z } from 'zod';
import { exampleModel } from '../model';

/** What plays the model when no key is set. */
const { model } = exampleModel(({ question }) =>
  JSON.stringify({ team: /charge|invoice|refund/i.test(question) ? 'billing' : 'technical' }),
);

export const triage = defineAgent({
  name: 'triage',
  model,
  context: z.object({ tenant: z.string() }),
  instructions: 'Choose the team that should answer this support ticket.',
  output: z.object({ team: z.enum(['billing', 'technical']) }),
});
