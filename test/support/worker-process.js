// A worker in a separate process, for tests that kill it. Its tools append each effect to a ledger file.
const { appendFileSync } = require('node:fs');
const { anthropic, defineAgent, defineTool } = require('perdure');
const { startWorker } = require('perdure/worker');
const { z } = require('zod');

const { ledger, providerUrl, agent, toolsModule, hooksModule, version, ...options } = JSON.parse(
  process.argv[2],
);

const recordEffect = (line) => appendFileSync(ledger, `${line}\n`);
const ledgerTool = (name, extra) =>
  defineTool({
    name,
    description: `Use for ${name}.`,
    input: z.object({ n: z.number().default(0), die: z.boolean().optional() }),
    run({ n, die }) {
      recordEffect(`${name} ${n}`);
      if (die) process.kill(process.pid, 'SIGKILL');
      return n;
    },
    ...extra,
  });

const model = anthropic('claude-sonnet-5-6', { baseURL: providerUrl, apiKey: 'test-key' });
const tools = toolsModule
  ? require(toolsModule)({ version, taskQueue: options.taskQueue, recordEffect })
  : [ledgerTool('look', { effect: 'read' }), ledgerTool('pay'), ledgerTool('refund', { approval: true })];
const hooks = hooksModule && require(hooksModule)({ version, recordEffect });
startWorker({ ...options, ...hooks, agents: [defineAgent({ name: 'agent', model, tools, ...agent })] }).then(
  async (worker) => {
    process.send('ready');
    await worker.finished;
    process.exit();
  },
);
process.on('disconnect', () => process.exit());
