#!/usr/bin/env node
import { Command } from 'commander';
import {
  createApproveCommand,
  createCloseCommand,
  createDeleteCommand,
  createDenyCommand,
  createDismissCommand,
  createResolveCommand,
  createRetryHookCommand,
  createStopCommand,
} from './commands/actions';
import { createApprovalsCommand } from './commands/approvals';
import { createForkCommand, createRewindCommand } from './commands/branching';
import { createChatCommand } from './commands/chat';
import { createCheckCommand } from './commands/check';
import { createDevCommand } from './commands/dev';
import { createEvalCommand } from './commands/eval';
import { createExportCommand } from './commands/export';
import { createInitCommand } from './commands/init';
import { createListCommand } from './commands/list';
import {
  createAppendCommand,
  createCancelReminderCommand,
  createPauseCommand,
  createRemindersCommand,
  createResumeCommand,
  createSendCommand,
} from './commands/messages';
import { createCallbackCommand, createCompleteCommand, createPendingCommand } from './commands/pending-calls';
import { createRegisterAttributesCommand } from './commands/register-attributes';
import { createRetryCommand } from './commands/retry';
import { createRunCommand } from './commands/run';
import { createServeCommand } from './commands/serve';
import { createSharedUsageCommand } from './commands/shared-usage';
import { createShowCommand } from './commands/show';
import { createWorkerCommand } from './commands/worker';
import { executeProgram } from './execute';

// eslint-disable-next-line @typescript-eslint/no-require-imports -- an import would pull it into the build
const { version, description } = require('../../package.json') as { version: string; description: string };

void executeProgram(
  new Command('perdure')
    .description(description)
    .version(version)
    .addCommand(createInitCommand())
    .addCommand(createDevCommand())
    .addCommand(createWorkerCommand())
    .addCommand(createRunCommand())
    .addCommand(createChatCommand())
    .addCommand(createSendCommand())
    .addCommand(createListCommand())
    .addCommand(createShowCommand())
    .addCommand(createExportCommand())
    .addCommand(createSharedUsageCommand())
    .addCommand(createApprovalsCommand())
    .addCommand(createApproveCommand())
    .addCommand(createDenyCommand())
    .addCommand(createResolveCommand())
    .addCommand(createDismissCommand())
    .addCommand(createRetryHookCommand())
    .addCommand(createPendingCommand())
    .addCommand(createCompleteCommand())
    .addCommand(createCallbackCommand())
    .addCommand(createRemindersCommand())
    .addCommand(createCancelReminderCommand())
    .addCommand(createPauseCommand())
    .addCommand(createAppendCommand())
    .addCommand(createResumeCommand())
    .addCommand(createRetryCommand())
    .addCommand(createForkCommand())
    .addCommand(createRewindCommand())
    .addCommand(createStopCommand())
    .addCommand(createCloseCommand())
    .addCommand(createDeleteCommand())
    .addCommand(createServeCommand())
    .addCommand(createCheckCommand())
    .addCommand(createEvalCommand())
    .addCommand(createRegisterAttributesCommand()),
);
