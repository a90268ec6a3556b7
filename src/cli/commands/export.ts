import { Command } from 'commander';
import type { ExportOptions } from '../../sdk';
import { createConversationArgument } from '../options';
import { printJson } from '../terminal';
import { withClient } from '../with-client';

export function createExportCommand(): Command {
  return new Command('export')
    .description('print a whole conversation as JSON, for an archive or for `perdure eval`')
    .addArgument(createConversationArgument())
    .option('--include-files', "add each file's content, and the whole of paged results")
    .action(async (id: string, options: ExportOptions) => {
      printJson(await withClient((client) => client.open(id).export(options)));
    });
}
