// Rebuilds the request of a past reply from the log.
import { computeTextDigest } from '../../agents/digest';
import { PerdureError } from '../../core/errors';
import { EventCursor } from '../../core/events';
import { isModelReply, maskDroppedEntries, type Entry, type MessageEntry } from '../../core/log';
import type { AssistantMessage } from '../../core/messages';
import { buildRequest, getToolChoice, selectMessages } from '../../core/request/build';
import { selectFiles } from '../../core/request/files';
import type { ModelRequest } from '../../core/request/types';
import type { BlobStore } from '../../storage/blob-store';
import { readFile } from '../../storage/files';
import type { LogReader } from '../../storage/log-reader';

/** A reply's number from 1, or the `cursor` of its `step-end` event. */
export type ReplySelector = { step: number; cursor?: undefined } | { cursor: string; step?: undefined };

export async function readModelRequest(
  reader: LogReader,
  blobStore: BlobStore,
  conversationId: string,
  selector: ReplySelector,
): Promise<ModelRequest> {
  const { step, cursor } = selector;
  if (cursor === undefined ? !Number.isInteger(step) || step < 1 : step !== undefined)
    throw new PerdureError(
      'invalid_input',
      'Invalid options of getModelRequest(): "step" must be an integer of 1 or more, or absent if "cursor" is given.',
    );
  const { entries, reply } = await readUntilReply(reader, selector);
  const { request: record = {}, message } = reply;
  const windowFrom =
    maskDroppedEntries(entries, 0).findLast((entry) => entry.type === 'compaction')?.keepFrom ?? 0;
  const { compaction, indexedMessages: messages } = selectMessages(entries.slice(windowFrom), windowFrom);
  const { indexedMessages, files } = selectFiles(messages, record.fileTypes);
  const contents = await Promise.all(
    files.map(async (file) => [file, (await readFile(blobStore, file)).toString('base64')] as const),
  );
  const { prompt } = entries.findLast((entry) => entry.type === 'prompt')!;
  const content = {
    prompt,
    compaction,
    indexedMessages,
    files: new Map(contents),
    cacheKey: computeTextDigest(conversationId),
  };
  const reasoningFrom = record.droppedReasoning ? Infinity : entries.findLastIndex(invalidatesReasoning);
  const isFirstStep =
    entries.findLastIndex(isModelReply) <
    entries.findLastIndex((entry) => entry.type === 'turn-start' && !entry.retryOf);
  return {
    ...buildRequest(content, message.model!, reasoningFrom),
    toolChoice: record.toolChoice ?? getToolChoice(prompt, isFirstStep),
    maxOutputTokens: record.maxOutputTokens,
  };
}

/** `entries` are those before the reply. */
async function readUntilReply(
  reader: LogReader,
  { step, cursor }: ReplySelector,
): Promise<{ entries: Entry[]; reply: MessageEntry & { message: AssistantMessage } }> {
  const entries: Entry[] = [];
  const index = cursor === undefined ? undefined : new EventCursor(cursor, 'cursor').index;
  let replyCount = 0;
  for await (const page of reader.readPages(0)) {
    for (const entry of page) {
      if (isModelReply(entry) && (++replyCount === step || entries.length === index))
        return { entries, reply: entry };
      entries.push(entry);
    }
  }
  throw new PerdureError(
    'not_found',
    cursor !== undefined
      ? `There is no model reply at cursor "${cursor}".`
      : `There is no step ${step}: the conversation's model reply count is ${replyCount}.`,
  );
}

function invalidatesReasoning(entry: Entry): boolean {
  return (
    entry.type === 'prompt' ||
    entry.type === 'compaction' ||
    (isModelReply(entry) && entry.request?.droppedReasoning === true)
  );
}
