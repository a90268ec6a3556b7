// The airline agent. Its tools get their results from recorded-backend.ts.
const { defineAgent, defineTool, openaiCompatible, ToolError } = require('perdure');
const { stringify } = require('safe-stable-stringify');
const { hash } = require('node:crypto');
const { z } = require('zod');
const { postJson } = require('../support/post-json');

const { providerUrl, backendUrl, instructions, tools, hasReconcile, reportsRequests } = JSON.parse(
  process.env.WORKLOAD,
);

const reconcile = (_input, { idempotencyKey: key }) => postJson(`${backendUrl}/reconcile`, { key });

const createTool = ({ name, effect }) =>
  defineTool({
    name,
    effect,
    description: `Use to ${name}.`,
    input: z.looseObject({}),
    maxResultChars: 10_000,
    ...(hasReconcile && effect === 'write' && { reconcile }),
    async run(input, { context, idempotencyKey: key }) {
      const request = { index: context.index, name, input, key, pid: process.pid };
      const { data, error } = await postJson(`${backendUrl}/call`, request);
      if (error) throw new ToolError('declined', error);
      return data;
    },
  });

function createModel({ index }) {
  const model = openaiCompatible('gpt-4o', {
    baseURL: `${providerUrl}/v1`,
    apiKey: 'mock-key',
    headers: { 'x-conversation': String(index) },
  });
  if (!reportsRequests) return model;
  return {
    ...model,
    async generate(request, call) {
      await postJson(`${backendUrl}/request`, { index, digest: hash('sha256', stringify(request)) });
      return model.generate(request, call);
    },
  };
}

module.exports = [
  defineAgent({
    name: 'airline',
    instructions,
    maxIterations: 40,
    tools: tools.map(createTool),
    model: createModel,
  }),
];
