/** The commands that send or schedule a message, and those of a takeover. */
import { Option, type Command } from 'commander';
import type { Duration } from '../../core/duration';
import type { JsonObject } from '../../core/json';
import { AUTHORS, type Author } from '../../core/messages';
import { WHEN_BUSY, type WhenBusy } from '../../core/wire';
import { createContextOption, getDecider } from '../options';
import { printPage } from '../reports/page';
import { print, printJson } from '../terminal';
import { withClient } from '../with-client';
import { createActionCommand, runAction } from './action-command';

interface Flags {
  by?: string;
  requestId?: string;
  json?: boolean;
}

interface SendFlags extends Flags {
  agent?: string;
  context?: JsonObject;
  author?: Author;
  delay?: Duration;
  whenBusy?: WhenBusy;
}

export function createSendCommand(): Command {
  return createMessageCommand('send', 'send a message, without waiting for its turn')
    .addOption(new Option('--author <author>', 'who wrote it (default: "user")').choices(AUTHORS))
    .option('--by <name>', 'the staff member or the service that wrote it')
    .option('--delay <duration>', 'make it a reminder that is due after this long, such as 2h')
    .addOption(new Option('--when-busy <mode>', 'if a turn is running (default: "queue")').choices(WHEN_BUSY))
    .option('--agent <name>', 'start the conversation with this agent, if it does not exist')
    .addOption(createContextOption("with --agent: a new conversation's context"))
    .action(async (id: string, message: string, flags: SendFlags, command: Command) => {
      const { agent, context, json, ...options } = flags;
      if (context && agent === undefined) command.error('error: --context needs --agent');
      const { id: requestId } = await withClient((client) =>
        (agent === undefined ? client.open(id) : client.conversation(agent, id, { context })).send(
          message,
          options,
        ),
      );
      const isDelayed = options.delay !== undefined;
      if (json) printJson({ conversationId: id, outcome: isDelayed ? 'scheduled' : 'accepted', requestId });
      else print(isDelayed ? `Reminder ${requestId} is set.` : `Message ${requestId} was accepted.`);
    });
}

export function createRemindersCommand(): Command {
  return createActionCommand('reminders', 'list the messages that are due later').action(
    async (id: string, { json }: Flags) => {
      const { printReminders } = await import('../reports/waiting.js');
      const items = await withClient((client) => client.open(id).listReminders());
      printPage({ items }, { json, printItems: printReminders, emptyNotice: 'No reminder is set.' });
    },
  );
}

export function createCancelReminderCommand(): Command {
  return createActionCommand('cancel-reminder', 'cancel a message that is due later')
    .argument('<reminder>', 'the id that `perdure reminders` shows')
    .action((id: string, reminderId: string, flags: Flags) =>
      runAction(id, flags, async (conversation) => {
        await conversation.cancelReminder(reminderId);
        return { text: 'The reminder was cancelled.', outcome: 'cancelled', reminderId };
      }),
    );
}

export function createPauseCommand(): Command {
  return createTakeoverCommand('pause', 'stop the turn, and store messages without answering them');
}

export function createResumeCommand(): Command {
  return createTakeoverCommand('resume', 'let the model answer again');
}

function createTakeoverCommand(name: 'pause' | 'resume', description: string): Command {
  return createActionCommand(name, description)
    .addOption(createByOption())
    .action((id: string, flags: Flags) =>
      runAction(id, flags, async (conversation) => {
        await conversation[name]({ by: getDecider(flags).by });
        const outcome = name === 'pause' ? 'paused' : 'resumed';
        return { text: `Conversation ${id} is ${outcome}.`, outcome };
      }),
    );
}

export function createAppendCommand(): Command {
  return createMessageCommand('append', 'add a message to the transcript, and start no turn')
    .addOption(new Option('--author <author>', 'who wrote it').choices(['staff', 'system']).default('staff'))
    .addOption(createByOption())
    .action((id: string, text: string, flags: Flags & { author: 'staff' | 'system' }) =>
      runAction(id, flags, async (conversation) => {
        const { author, requestId } = flags;
        await conversation.appendMessage({ text, author, requestId, by: getDecider(flags).by });
        return { text: 'The message was appended.', outcome: 'appended' };
      }),
    );
}

function createMessageCommand(name: string, description: string): Command {
  return createActionCommand(name, description)
    .argument('<message>', 'the text, in quotes')
    .option('--request-id <id>', 'makes the command safe to repeat');
}

function createByOption(): Option {
  return new Option('--by <name>', 'who does it, for the record (default: your login name)');
}
