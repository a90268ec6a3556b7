// With one attempt for everything, a drain that cost an attempt would fail its turn.
const { anthropic, defineAgent, defineTool } = require('perdure');
const { z } = require('zod');

const retry = { maximumAttempts: 1 };
const remote = (name, effect) =>
  defineTool({
    name,
    effect,
    retry,
    description: `Use to ${name}.`,
    input: z.object({ op: z.string() }),
    timeout: '2m',
    run: async ({ op }, { signal }) =>
      (await fetch(`${process.env.BANK_URL}/${name}/${op}`, { signal })).text(),
  });

module.exports = [
  defineAgent({
    name: 'agent',
    model: anthropic('claude-sonnet-5-6', { baseURL: process.env.PROVIDER_URL, apiKey: 'key', retry }),
    tools: [remote('pay', 'write'), remote('look', 'read')],
  }),
];
