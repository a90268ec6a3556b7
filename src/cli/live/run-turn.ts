import { createReadStream } from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { PerdureError } from '../../core/errors';
import type { JsonObject } from '../../core/json';
import { LIMITS } from '../../core/limits';
import type { FileInput } from '../../core/messages';
import type { ConnectOptions, Conversation, Turn } from '../../sdk';
import { EXIT_CODES } from '../exit-codes';
import type { DeciderOptions } from '../options';
import { isInteractive } from '../prompt';
import { printNotice } from '../terminal';
import { withClient } from '../with-client';
import { followTurn } from './follow-turn';
import { createJsonView, createTextView } from './turn-view';

export interface TurnOptions extends DeciderOptions {
  id?: string;
  context?: JsonObject;
  json?: boolean;
  file?: string[];
}

/** Runs one turn, shows it and sets the exit code.  */
export async function runTurn(
  agent: string,
  message: string,
  options: TurnOptions,
  settings?: ConnectOptions,
): Promise<void> {
  const { id, context, json } = options;
  const files = await readFiles(options.file);
  return withClient(async (client) => {
    const turn = await client.start(agent, message, {
      id,
      context,
      files,
      stream: !json && process.stdout.isTTY,
    });
    const { conversationId } = turn;
    // Print the id before waiting, so that `--id` can resume the turn if this process is killed.
    if (!json) printNotice(`Conversation ${conversationId}`, 'dim');
    await showTurn(client.open(conversationId), turn, options);
  }, settings);
}

/** Continues a conversation's failed turn, shows it and sets the exit code. */
export function retryTurn(conversationId: string, options: TurnOptions): Promise<void> {
  return withClient(async (client) => {
    const conversation = client.open(conversationId);
    const turn = await conversation.retry({ stream: !options.json && process.stdout.isTTY });
    await showTurn(conversation, turn, options);
  });
}

async function showTurn(
  conversation: Conversation,
  turn: Turn<unknown>,
  options: TurnOptions,
): Promise<void> {
  const view = options.json ? createJsonView(conversation.id, 2) : createTextView();
  const { status } = await followTurn(conversation, turn, view, { ...options, interactive: isInteractive() });
  process.exitCode = EXIT_CODES[status];
}

/** Stops reading at `LIMITS.fileBytes`, so that an oversized file is rejected without being loaded. */
async function readFiles(paths: readonly string[] = []): Promise<FileInput[]> {
  const files: FileInput[] = [];
  let remainingBytes: number = LIMITS.fileBytes;
  for (const file of paths) {
    const data = await buffer(createReadStream(file, { end: remainingBytes })).catch((error: Error) => {
      throw new PerdureError('invalid_input', `Cannot read --file ${file}: ${error.message}`);
    });
    if ((remainingBytes -= data.length) < 0) {
      throw new PerdureError(
        'too_large',
        `With ${file}, the files exceed ${LIMITS.fileBytes} bytes in total. Send fewer or smaller ones.`,
      );
    }
    files.push({ name: path.basename(file), data });
  }
  return files;
}
