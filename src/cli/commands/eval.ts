import { Command } from 'commander';
import type { EvalOptions } from '../eval/run-eval';
import { createJsonOption, createModuleArgument, parseCount } from '../options';

export function createEvalCommand(): Command {
  return new Command('eval')
    .description("replay exported conversations on a module's agents, and report what differs; no tool runs")
    .addArgument(createModuleArgument())
    .argument('<exports...>', 'files that `perdure export` wrote, or directories of such .json files')
    .option('--recorded', "use the recorded replies in place of the agent's model")
    .option('--agent <name>', 'the agent that answers (default: the one that each export names)')
    .option('--compare-text', 'count another wording of an answer as a difference')
    .option('--concurrency <count>', 'the maximum number of conversations at a time', parseCount, 8)
    .addOption(createJsonOption())
    .action(async (file: string, paths: string[], options: EvalOptions) => {
      const { runEval } = await import('../eval/run-eval.js');
      await runEval(file, paths, options);
    });
}
