import type { Message } from '../../core/messages';
import { toJson } from '../shared/encode';
import { TranscriptAssembler } from './assemble';
import { parseEntries, HistoryImportError } from './entries';

/**
 * Converts Anthropic messages, OpenAI Chat messages, OpenAI Responses items or Perdure messages to a
 * transcript that any model accepts. Pure. Throws an `Error` that names the invalid message's index.
 */
export function importHistory(history: unknown): Message[] {
  if (!Array.isArray(history)) {
    throw new Error('history is not an array. Pass the list of messages itself, oldest first.');
  }
  const assembler = new TranscriptAssembler();
  for (const [index, item] of history.entries()) {
    try {
      for (const entry of parseEntries(item)) assembler.addEntry(entry, index);
    } catch (error) {
      throw error instanceof HistoryImportError ? new Error(`history[${index}] ${error.message}`) : error;
    }
  }
  // The round trip repairs lone surrogates, wherever they are.
  return JSON.parse(toJson(assembler.finish())) as Message[];
}
