import { Command } from 'commander';
import type { InboxPageOptions } from '../../sdk';
import { addFilterOptions, createJsonOption } from '../options';
import { printPage } from '../reports/page';
import { withClient } from '../with-client';

export function createApprovalsCommand(): Command {
  return addFilterOptions(new Command('approvals'), 1_000)
    .description('list pending approvals, unknown outcomes and failed hooks')
    .addOption(createJsonOption())
    .action(listInbox);
}

async function listInbox({ json, ...options }: InboxPageOptions & { json?: boolean }): Promise<void> {
  const { printInbox } = await import('../reports/inbox.js');
  const page = await withClient((client) => client.listInboxPage({ ...options, fullArguments: true }));
  printPage(page, { json, printItems: printInbox, emptyNotice: 'Nothing is waiting.' });
}
