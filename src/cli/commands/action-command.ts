/** What the commands that change one conversation share. */
import { Command } from 'commander';
import { parseExactJson } from '../../core/exact-json';
import type { Json } from '../../core/json';
import type { Conversation } from '../../sdk';
import { createConversationArgument, createJsonOption } from '../options';
import { print, printJson } from '../terminal';
import { withClient } from '../with-client';

export function createActionCommand(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .addArgument(createConversationArgument())
    .addOption(createJsonOption());
}

export async function runAction(
  conversationId: string,
  { json }: { json?: boolean },
  action: (conversation: Conversation) => Promise<{ text: string; outcome: string }>,
): Promise<void> {
  const { text, ...report } = await withClient((client) => action(client.open(conversationId)));
  if (json) printJson({ conversationId, ...report });
  else print(text);
}

/**
 * A number that JavaScript would round becomes a string. Not an option parser, because Commander replaces a
 * parsed `null`.
 */
export function parseData(text: string | undefined, command: Command): Json | undefined {
  try {
    return text === undefined ? undefined : (parseExactJson(text, String) as Json);
  } catch (error) {
    return command.error(
      `error: option '--data <json>' is invalid. ${(error as Error).message}. Expected JSON, such as '{"refundId":7}'.`,
    );
  }
}
