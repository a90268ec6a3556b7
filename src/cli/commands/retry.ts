import { Command, InvalidArgumentError } from 'commander';
import { toMilliseconds, type Duration } from '../../core/duration';
import type { RetryFailedOptions } from '../live/retry-failed';
import {
  addDeciderOptions,
  createConversationArgument,
  createJsonOption,
  parseCount,
  type DeciderOptions,
} from '../options';

type Flags = Partial<RetryFailedOptions> & DeciderOptions & { failed?: boolean };

const BATCH_OPTIONS = ['failed', 'since', 'agent', 'tenant', 'user', 'concurrency'] as const;

export function createRetryCommand(): Command {
  return addDeciderOptions(new Command('retry'))
    .description('continue a failed turn from its last committed step; no finished call runs again')
    .addArgument(createConversationArgument().argOptional())
    .option('--failed', 'retry every conversation whose last turn failed')
    .option('--since <duration>', 'with --failed: how long ago at most, such as 2h', parseSince)
    .option('--agent <name>', "with --failed: only this agent's conversations")
    .option('--tenant <tenant>', "with --failed: only this tenant's")
    .option('--user <user>', "with --failed: only this user's")
    .option('--concurrency <count>', 'with --failed: how many turns run at once (default: 10)', parseCount)
    .addOption(createJsonOption())
    .action(async (id: string | undefined, flags: Flags, command: Command) => {
      if (id !== undefined) {
        const option = BATCH_OPTIONS.find((name) => flags[name] !== undefined);
        if (option) command.error(`error: --${option} cannot be used with a conversation`);
        return (await import('../live/run-turn.js')).retryTurn(id, flags);
      }
      if (!flags.failed || flags.since === undefined)
        command.error('error: name a conversation, or add --failed --since <duration>');
      await (await import('../live/retry-failed.js')).retryFailedTurns({ ...flags, since: flags.since });
    });
}

function parseSince(text: string): number {
  const milliseconds = /[a-z]$/i.test(text) ? toMilliseconds(text as Duration) : NaN;
  if (!(milliseconds > 0))
    throw new InvalidArgumentError('Expected a duration with its unit, such as 30m, 2h or "3 days".');
  return milliseconds;
}
