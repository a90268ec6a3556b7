import { Command } from 'commander';
import type { TurnOptions } from '../live/run-turn';
import { addDeciderOptions, createContextOption } from '../options';

export function createChatCommand(): Command {
  return addDeciderOptions(new Command('chat'))
    .description('talk to an agent; when piped, each line is a message')
    .argument('<agent>', "the agent's name")
    .option('--id <id>', 'the conversation to start or continue')
    .addOption(createContextOption("a new conversation's context"))
    .option('--json', 'print one line of JSON for each turn')
    .action(async (agent: string, options: TurnOptions) => {
      const { runChat } = await import('../live/chat.js');
      await runChat(agent, options);
    });
}
