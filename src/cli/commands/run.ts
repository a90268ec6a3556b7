import { Command } from 'commander';
import type { TurnOptions } from '../live/run-turn';
import { addDeciderOptions, createContextOption, createJsonOption } from '../options';

/** With `defaultAgent`, the agent is an option and the message is the only argument. */
export function createRunCommand(defaultAgent?: string): Command {
  const command = new Command('run').description(
    'ask an agent one question, and stream its tool calls and answer',
  );
  if (defaultAgent) command.option('--agent <name>', "the agent's name", defaultAgent);
  else command.argument('<agent>', "the agent's name");

  return addDeciderOptions(command)
    .argument('<message>', 'the question, in quotes')
    .option('--id <id>', 'the conversation id: repeating it returns the first result')
    .option(
      '--file <path>',
      'an image or a PDF to send with it; repeat it for more',
      (file, files: string[] = []) => [...files, file],
    )
    .addOption(createContextOption("the conversation's context"))
    .addOption(createJsonOption())
    .action(async () => {
      const options = command.opts<TurnOptions & { agent?: string }>();
      const [agent, message] = (defaultAgent ? [options.agent, ...command.args] : command.args) as [
        string,
        string,
      ];
      const { runTurn } = await import('../live/run-turn.js');
      await runTurn(agent, message, options);
    });
}
