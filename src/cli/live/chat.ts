import { randomUUID } from 'node:crypto';
import { isPerdureError } from '../../core/errors';
import type { Conversation, ConversationInfo } from '../../sdk';
import { EXIT_CODES } from '../exit-codes';
import { isInteractive } from '../prompt';
import { formatCommandLine } from '../reports/inbox';
import { printNotice } from '../terminal';
import { withClient } from '../with-client';
import type { TurnOptions } from './run-turn';
import { followTurn } from './follow-turn';
import { LineReader } from './line-reader';
import { TerminalChat } from './terminal-chat';
import { createJsonView, createTextView } from './turn-view';

export function runChat(agent: string, options: TurnOptions): Promise<void> {
  const { id = randomUUID(), context, json } = options;
  return withClient(async (client) => {
    const conversation = client.conversation(agent, id, { context });
    if (!json) printNotice(`Conversation ${id}`, 'dim');
    if (json || !isInteractive()) return runPipedChat(conversation, options);

    printNotice('Ctrl-C stops a turn. Ctrl-D leaves.\n', 'dim');
    const session = new TerminalChat(conversation, options);
    const existingInfo = await findConversationInfo(conversation);
    if (existingInfo && !existingInfo.rejected) await session.showHistory();
    if ((await session.run()) === 'ended') {
      printNotice('The conversation has ended.');
      process.exitCode = EXIT_CODES[session.lastResult?.status ?? 'completed'];
    } else if (session.hasStarted) {
      printNotice(`To go on: ${formatCommandLine('chat', [agent], ['--id', id])}`, 'dim');
    }
  });
}

async function findConversationInfo(
  conversation: Conversation<unknown>,
): Promise<ConversationInfo | undefined> {
  try {
    return await conversation.info();
  } catch (error) {
    if (isPerdureError(error) && error.code === 'not_found') return undefined;
    throw error;
  }
}

/** Sends each line of stdin as a message, or as the result of a call that waits for one. Stops at the first turn that does not complete. */
async function runPipedChat(conversation: Conversation<unknown>, { json, by }: TurnOptions): Promise<void> {
  const view = json ? createJsonView(conversation.id, 0) : createTextView();
  const lineReader = new LineReader();
  for (let line; (line = await lineReader.readLine());) {
    const turn = await conversation.send(line, { stream: !json && process.stdout.isTTY });
    const { status } = await followTurn(conversation, turn, view, { by, interactive: false, lineReader });
    process.exitCode = EXIT_CODES[status];
    if (status !== 'completed') return;
  }
}
