// Turns an export into what a replay sends, answers and expects. Pure.
import { getToolCalls, type AssistantMessage, type FileInput, type Message } from '../../core/messages';
import type { TurnResult } from '../../core/turn-result';
import type {
  ConversationExport,
  ExportedCall,
  ExportedFile,
  ExportedMessage,
  ExportedTurn,
} from '../../sdk/audit/export-format';
import { createExportError } from './export-schema';

export type RecordedInput = ExportedMessage & { role: 'user' };
export type RecordedResult = ExportedMessage & { role: 'tool' };

/** A turn, together with its retries. */
export interface RecordedTurn {
  id: string;
  /** The messages that were added after the previous turn had ended. */
  appended: RecordedInput[];
  firstMessage: RecordedInput;
  /** The messages that arrived during the turn, each after `replyCount` replies. */
  steering: { message: RecordedInput; replyCount: number }[];
  replies: AssistantMessage[];
  calls: ExportedCall[];
  /** By call id. */
  toolResults: Map<string, RecordedResult>;
  result: TurnResult;
}

export interface Recording {
  history: Message[];
  turns: RecordedTurn[];
}

/** Omits a running turn, and what a rewind has dropped. */
export function createRecording(exported: ConversationExport): Recording {
  const messages = exported.messages.filter(({ dropped }) => !dropped);
  const historyLength = messages.findIndex(({ turnId, requestId }) => (turnId ?? requestId) !== undefined);
  const turns: RecordedTurn[] = [];
  let index = Math.max(0, historyLength);
  const takeWhile = (accepts: (message: ExportedMessage) => boolean): ExportedMessage[] => {
    const start = index;
    while (index < messages.length && accepts(messages[index]!)) index++;
    return messages.slice(start, index);
  };
  for (const attempts of groupRetries(exported.turns)) {
    const { result } = attempts.at(-1)!;
    if (!result) break;
    const ids = attempts.map(({ id }) => id);
    const takeMessages = (turnId?: string): ExportedMessage[] =>
      takeWhile((message) => message.turnId === turnId);
    const appended = takeMessages().filter((message) => message.role === 'user');
    const [firstMessage, ...rest] = ids.flatMap((id) => [...takeMessages(), ...takeMessages(id)]);
    if (firstMessage?.role !== 'user')
      throw createExportError(`turn "${ids[0]}" does not start with a message.`);
    const calls = attempts.flatMap((attempt) => attempt.calls);
    turns.push({ id: ids[0]!, appended, firstMessage, ...splitSteps(rest), calls, result });
  }
  if (turns.length === 0)
    throw createExportError('it has no turn that has ended, so there is nothing to replay.');
  return { history: messages.slice(0, historyLength).map(({ at, ...message }) => message), turns };
}

function groupRetries(turns: readonly ExportedTurn[]): ExportedTurn[][] {
  const groups: ExportedTurn[][] = [];
  for (const turn of turns.filter(({ dropped }) => !dropped)) {
    if (turn.retryOf !== undefined && groups.length > 0) groups.at(-1)!.push(turn);
    else groups.push([turn]);
  }
  return groups;
}

function splitSteps(messages: ExportedMessage[]): Pick<RecordedTurn, 'steering' | 'replies' | 'toolResults'> {
  const steps: ReturnType<typeof splitSteps> = { steering: [], replies: [], toolResults: new Map() };
  const { steering, replies, toolResults } = steps;
  for (const message of messages) {
    if (message.role === 'tool') toolResults.set(message.callId, message);
    if (message.role === 'user' && !message.note) steering.push({ message, replyCount: replies.length });
    if (message.role !== 'assistant') continue;
    // An answer that another reply follows, with no message between them, was cut off or invalid.
    const previous = replies.at(-1);
    if (previous && getToolCalls(previous).length === 0 && steering.at(-1)?.replyCount !== replies.length)
      replies.pop();
    replies.push(message);
  }
  return steps;
}

/** Omits the files whose content the export lacks. */
export function decodeFiles({ files = [] }: ExportedMessage): FileInput[] {
  return (files as ExportedFile[]).flatMap(({ name, data }) =>
    data === undefined ? [] : { name, data: Buffer.from(data, 'base64') },
  );
}

export function checkFileContents({ messages }: ConversationExport): void {
  const files = messages.flatMap(({ files = [], dropped }): ExportedFile[] => (dropped ? [] : files));
  const missing = files.find(({ data }) => data === undefined);
  if (missing)
    throw createExportError(
      `it lacks the content of the file "${missing.name}". Export it with includeFiles, or --include-files.`,
    );
}
