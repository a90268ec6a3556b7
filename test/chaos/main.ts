import { DefaultLogger, Runtime } from '@temporalio/worker';
import { Command } from 'commander';
import { createProgressLogger, runAndReport, parsePositiveInteger } from './command';
import { computeStatistics } from './statistics';
import { checkInvariants } from './invariants';
import { runChaos } from './run';

const flags = new Command('npm run chaos --')
  .option('--seed <n>', 'picks the conversations and the faults', parsePositiveInteger, 1)
  .option('--conversations <n>', 'how many in all', parsePositiveInteger, 500)
  .option('--callers <n>', 'how many at a time', parsePositiveInteger, 80)
  .option('--workers <n>', 'worker processes', parsePositiveInteger, 3)
  .option('--fault-every <n>', 'conversations for each injected fault', parsePositiveInteger, 25)
  .option('--quick', 'give every conversation a quick agent')
  .option('--cached-workflows <n>', "the size of each worker's workflow cache", parsePositiveInteger)
  .option('--sabotage', 'break the at-most-once rule, to see the run fail')
  .parse()
  .opts();

// Only the replay would log here, and its errors are in the report.
Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), shutdownSignals: [] });
void runAndReport(async (directory) => {
  const evidence = await runChaos({
    ...flags,
    directory,
    onProgress: createProgressLogger(flags.conversations),
  });
  return {
    statistics: { Seed: flags.seed, ...computeStatistics(evidence) },
    violations: checkInvariants(evidence),
  };
});
