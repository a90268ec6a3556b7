import { Command } from 'commander';
import { createCountOption, createListOption } from '../harness/flags.mjs';
import { SIDES } from './sides.mjs';
import { WORKLOADS } from './workloads.mjs';

/** `explicitOptions` has only the options that the command line sets. */
export function readOptions() {
  const command = new Command('npm run bench --')
    .description(
      'Runs Perdure and the official integrations on the same work. --servers, --variants or --workloads replaces the default plan.',
    )
    .addOption(createListOption('sides', Object.keys(SIDES)))
    .addOption(createListOption('variants', ['ordinary', 'quick', 'redis']))
    .addOption(createListOption('servers', ['tuned', 'stock']))
    .addOption(createListOption('workloads', Object.keys(WORKLOADS)))
    .addOption(createCountOption('rounds', 'interleaved rounds (default: 3, or those of the default plan)'))
    .addOption(createCountOption('warmup', 'short conversations before anything is measured', 24, 0))
    .addOption(createCountOption('latency-count', 'short conversations, one at a time', 15))
    .addOption(createCountOption('throughput-count', 'short conversations, many at a time', 72))
    .addOption(createCountOption('concurrency', 'how many at a time', 24))
    .addOption(createCountOption('long-count', 'long conversations', 1))
    .addOption(createCountOption('long-steps', 'tool steps in a long conversation', 50))
    .addOption(createCountOption('stream-count', 'streamed turns of each kind', 5))
    .addOption(createCountOption('concurrent-streams', 'streamed turns at once', 200))
    .addOption(createCountOption('airline-count', 'recorded conversations to replay', 200))
    .addOption(createCountOption('model-ms', "a slow model's delay", 1_000, 0))
    .addOption(createCountOption('tool-ms', "a slow tool's delay", 200, 0))
    .option('--worker-options <json>', "an experiment: further options for Perdure's startWorker", JSON.parse)
    .option(
      '--server-config <json>',
      "an experiment: further dynamic settings for every side's server",
      JSON.parse,
    )
    .option('--node-flags <flags>', "an experiment: Node flags for every side's worker")
    .option('--profile', "profile Perdure's and the floor's worker, and show each thread's CPU (Linux)")
    .option('--json <file>', 'also write every figure to this file')
    .parse();
  const options = command.opts();
  const explicitEntries = Object.entries(options).filter(
    ([name]) => command.getOptionValueSource(name) === 'cli',
  );
  return { options, explicitOptions: Object.fromEntries(explicitEntries) };
}
