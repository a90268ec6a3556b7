import { readdirSync } from 'node:fs';
import path from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { createCountOption, createListOption } from './harness/flags.mjs';
import { describeMachine, printMachine, writeJson } from './harness/output.mjs';
import { printLargestRatios, printScenario } from './wide/report.mjs';
import { runScenario } from './wide/run-scenario.mjs';

const known = readdirSync(path.join(import.meta.dirname, 'wide/scenarios')).map(
  (file) => path.parse(file).name,
);
const command = new Command('npm run bench:wide --')
  .description('Times each feature of Perdure at its usual size and at ten times that.')
  .addArgument(new Argument('[scenario...]', 'default: all').choices(known))
  .addOption(createListOption('servers', ['tuned', 'stock']))
  .addOption(createCountOption('rounds', 'rounds of every size', 1))
  .addOption(createCountOption('warmup', 'short conversations before anything is measured', 48, 0))
  .option('--scale <factor>', 'multiplies the usual sizes', parseScale, 1)
  .option('--quick', 'use a quick agent')
  .option('--worker-options <json>', 'an experiment: further options for startWorker', JSON.parse)
  .option('--json <file>', 'also write every figure to this file')
  .parse();

const options = command.opts();
const run = { machine: describeMachine(), options, scenarios: [] };
printMachine(run.machine);
for (const name of command.args.length > 0 ? command.args : known) {
  try {
    const tables = await runScenario(name, options);
    tables.forEach(printScenario);
    run.scenarios.push(...tables);
  } catch (error) {
    console.error(`\nFAILED: ${name}`, error);
    run.scenarios.push({ name, error: error.message });
    process.exitCode = 1;
  }
}
printLargestRatios(run.scenarios);
if (options.json) writeJson(options.json, run);

function parseScale(text) {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Expected a number above 0.');
}
