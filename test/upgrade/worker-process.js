// One user program, run on the Perdure package in `packageDirectory`. Each tool execution appends a ledger line.
const { appendFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');

const { packageDirectory, label, ledgerPath, providerUrl, workerOptions } = JSON.parse(process.argv[2]);
const requireFromPackage = createRequire(path.join(packageDirectory, 'package.json'));
const { anthropic, defineAgent, definePlannedTool, defineSubagent, defineTool } =
  requireFromPackage('perdure');
const { startWorker } = requireFromPackage('perdure/worker');
const { z } = requireFromPackage('zod');

function appendToLedger(tool, input, { conversationId, idempotencyKey, context }) {
  const entry = { worker: label, tool, input, conversationId, idempotencyKey, context };
  appendFileSync(ledgerPath, `${JSON.stringify(entry)}\n`);
}

const defineLedgerTool = (name, options, getResult = () => `${name} result`) =>
  defineTool({
    name,
    description: `Use for ${name}.`,
    input: z.object({ order: z.number() }),
    timeout: '5 minutes',
    ...options,
    run(input, run) {
      appendToLedger(name, input, run);
      return getResult(run);
    },
  });

const writeUnblocked = Promise.withResolvers();

/** On the release, blocks until `signal` aborts or `unblocked` resolves. */
function getSlowResult({ signal }, unblocked) {
  if (label !== 'release') return 'slow result';
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason));
    unblocked?.then(() => resolve('slow result'));
  });
}

const tools = [
  defineLedgerTool('look', { effect: 'read' }),
  defineLedgerTool('page', { effect: 'read', maxResultChars: 100_000 }, () => 'x'.repeat(90_000)),
  defineLedgerTool('pay'),
  defineLedgerTool('crash', {}, () => Promise.reject(new Error('Connection reset'))),
  defineLedgerTool('refund', { approval: { roles: ['finance'], preview: ({ order }) => `Order ${order}` } }),
  defineLedgerTool('credit', { approval: { background: true } }),
  defineLedgerTool('slow_read', { effect: 'read' }, getSlowResult),
  defineLedgerTool('slow_upsert', { effect: 'idempotent', approval: true }, getSlowResult),
  defineLedgerTool('slow_write', {}, (run) => getSlowResult(run, writeUnblocked.promise)),
  defineSubagent({ agent: 'agent', description: 'Use to delegate.' }),
  ...definePlannedTool({
    plan: {
      name: 'plan',
      description: 'Use to draft.',
      input: z.object({ order: z.number() }),
      run: (input) => input,
    },
    commit: {
      name: 'commit',
      description: 'Use to send.',
      run(plan, run) {
        appendToLedger('commit', plan, run);
        return 'commit result';
      },
    },
  }),
];

const createModel = (options) =>
  anthropic('claude-sonnet-5-6', { baseURL: providerUrl, apiKey: 'test-key', ...options });
const agents = [
  defineAgent({ name: 'agent', instructions: 'Help.', model: createModel(), tools }),
  defineAgent({ name: 'compacting', model: createModel({ contextWindow: 24_000, maxOutputTokens: 1_000 }) }),
];

startWorker({ ...workerOptions, agents }).then(async (worker) => {
  process.on('message', (message) => (message === 'stop' ? worker.stop() : writeUnblocked.resolve()));
  process.send('ready');
  await worker.finished;
  process.exit();
});
process.on('disconnect', () => process.exit());
