// A worker whose converter module is evaluated as a bundler would: with a `module` that has no filename.
const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { z } = require('zod');

const file = require.resolve('../../dist/runtime/converter-module.js');
const bundledModule = { exports: {}, loaded: true };
const evaluate = new Function('module', 'exports', 'require', readFileSync(file, 'utf8'));
evaluate(bundledModule, bundledModule.exports, createRequire(file));
require.cache[file] = bundledModule;

const { defineAgent, defineTool } = require('perdure');
const { scriptedModel } = require('perdure/testing');
const { startWorker } = require('perdure/worker');

const crash = defineTool({
  name: 'crash',
  description: 'Use to fail.',
  input: z.object({}),
  effect: 'read',
  retry: { maximumAttempts: 1 },
  run: () => Promise.reject(new Error('marzipan')),
});
const model = scriptedModel([{ calls: [{ name: 'crash', args: {} }] }, 'Done']);
startWorker({ agents: [defineAgent({ name: 'agent', model, tools: [crash] })] }).then(() =>
  console.log('Worker ready'),
);
