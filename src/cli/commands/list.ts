import { Command, Option } from 'commander';
import { CONVERSATION_STATES } from '../../core/status';
import { TURN_STATUSES } from '../../core/turn-result';
import type { ListFilter, PageOptions } from '../../sdk';
import { addFilterOptions, createJsonOption } from '../options';
import { printPage } from '../reports/page';
import { withClient } from '../with-client';

export function createListCommand(): Command {
  return addFilterOptions(new Command('list'), 100)
    .description('list conversations, open ones first')
    .addOption(new Option('--state <state>', 'only those in this state').choices(CONVERSATION_STATES))
    .addOption(
      new Option('--last-turn-status <status>', 'only those whose last turn ended with this status').choices(
        TURN_STATUSES,
      ),
    )
    .option('--started-since <time>', 'only those that started at or after this ISO 8601 time')
    .option('--started-before <time>', 'only those that started before this time')
    .option('--closed-since <time>', 'only those that closed at or after this time')
    .option('--closed-before <time>', 'only those that closed before this time')
    .addOption(createJsonOption())
    .action(listConversations);
}

async function listConversations({
  json,
  ...options
}: ListFilter & PageOptions & { json?: boolean }): Promise<void> {
  const { printConversations } = await import('../reports/conversation.js');
  const page = await withClient((client) => client.listPage(options));
  printPage(page, { json, printItems: printConversations, emptyNotice: 'No conversations found.' });
}
