import { Command } from 'commander';
import { printJson } from '../terminal';
import { withClient } from '../with-client';

export function createSharedUsageCommand(): Command {
  return new Command('shared-usage')
    .description("print a shared budget's spend in its current period, as JSON")
    .argument('<key>', 'the key of `budget.shared`')
    .action(async (key: string) => {
      printJson(await withClient((client) => client.getSharedUsage(key)));
    });
}
