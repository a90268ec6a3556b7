import type { Command } from 'commander';
import { getDecider, type DeciderOptions } from '../options';
import { createActionCommand, runAction } from './action-command';

export function createForkCommand(): Command {
  return createActionCommand('fork', 'start a new conversation from a copy of this one')
    .option('--id <id>', "the fork's id (default: a random one)")
    .option('--before-turn <turn>', 'the first turn to omit, by the id that `perdure show` prints')
    .action((id: string, flags: { id?: string; beforeTurn?: string; json?: boolean }) =>
      runAction(id, flags, async (conversation) => {
        const { id: forkId } = await conversation.fork({ id: flags.id, beforeTurn: flags.beforeTurn });
        return { text: `Conversation ${forkId} is a fork of ${id}.`, outcome: 'forked', forkId };
      }),
    );
}

export function createRewindCommand(): Command {
  return createActionCommand('rewind', 'drop a turn and all later ones from the transcript')
    .requiredOption('--before-turn <turn>', 'the first turn to drop, by the id that `perdure show` prints')
    .option('--by <name>', 'who rewinds, for the record (default: your login name)')
    .action((id: string, flags: DeciderOptions & { beforeTurn: string; json?: boolean }) =>
      runAction(id, flags, async (conversation) => {
        const { beforeTurn } = flags;
        await conversation.rewind({ beforeTurn, by: getDecider(flags).by });
        const text = `Turn ${beforeTurn} and all later ones are dropped. No effect was undone.`;
        return { text, outcome: 'rewound', beforeTurn };
      }),
    );
}
