// A user message of `useChat`: its request id, its files, and the logged message that it refers to.
import { computeDigest } from '../../agents/digest';
import type { FileInput } from '../../core/messages';
import type { Conversation } from '../../sdk';
import { checkFileBytes, computeFileId, decodeFiles, extractBase64 } from '../files';
import { Problem } from '../problem';
import { isHistoryMessageId, toUserMessageId } from './message-ids';
import type { ReplySummary } from './replies';
import type { UiPart } from './responses';

/** A file from `/messages` has the path of the files route in place of a data URL. */
type UiFile = { name?: string; data: string } | { storedId: string };
const STORED_FILE_PATH = /^\/[^?]*\/files\/([^/?]+)(?:\?|$)/;

export interface UserInput {
  id: string;
  text: string;
  files: UiFile[];
  /** Covers the id and the content. Release 0.1.0 used it as the request id. */
  contentDigest: string;
  /** Covers the id alone, which an edit keeps. */
  idDigest: string;
}

/** The latest version of a message that the log holds. */
export interface LoggedInput {
  reply: ReplySummary;
  requestId: string;
  hasSameContent: boolean;
}

export function parseUserInput(id: string, parts: UiPart[]): UserInput {
  if (parts.some(({ type }) => type !== 'text' && type !== 'file'))
    throw new Problem('invalid_input', 'A message can contain only parts of type "text" or "file".');
  const inputText = parts.flatMap((part) => (part.type === 'text' ? (part.text ?? '') : [])).join('\n');
  const files = parts
    .filter(({ type }) => type === 'file')
    .map(({ filename, url = '' }): UiFile => {
      const storedId = isHistoryMessageId(id) && STORED_FILE_PATH.exec(url)?.[1];
      return storedId ? { storedId } : { name: filename, data: extractBase64(url) };
    });
  // `useChat` can send files alone, and a turn needs some text.
  const text = files.length > 0 && !inputText.trim() ? '(See the attached files.)' : inputText;
  if (!text.trim()) throw new Problem('invalid_input', 'The message is empty. Add text or a file.');
  return { id, text, files, contentDigest: computeDigest(id, text, ...files), idDigest: computeDigest(id) };
}

/** A repeated request gets the same id. `replacementKey` distinguishes the turns that replace one another. */
export function computeInputRequestId(
  { contentDigest, idDigest }: UserInput,
  replacementKey?: string,
): string {
  return [contentDigest, idDigest, ...(replacementKey ? [computeDigest(replacementKey)] : [])].join('.');
}

export function findLoggedInput(replies: ReplySummary[], input: UserInput): LoggedInput | undefined {
  const { id, text, files, contentDigest, idDigest } = input;
  const storedIds = files.map((file) => ('storedId' in file ? file.storedId : 'new')).join();
  for (const reply of replies.toReversed()) {
    const requestId = [...reply.answerIds, reply.turnId].find(
      (candidate) => candidate.startsWith(contentDigest) || candidate.split('.')[1] === idDigest,
    );
    if (requestId) return { reply, requestId, hasSameContent: requestId.startsWith(contentDigest) };
    const message = reply.userMessages.find(({ cursor }) => toUserMessageId(cursor) === id);
    if (!message) continue;
    const hasSameContent =
      message.text === text && (message.files ?? []).map(computeFileId).join() === storedIds;
    return { reply, requestId: message.requestId ?? reply.turnId, hasSameContent };
  }
  return undefined;
}

/** A stored file must belong to a user message of `replies`. */
export async function loadInputFiles(
  { files }: UserInput,
  { chat, replies, maxBytes }: { chat: Conversation; replies: ReplySummary[]; maxBytes: number },
): Promise<FileInput[]> {
  const references = new Map(
    replies
      .flatMap(({ userMessages }) => userMessages.flatMap((message) => message.files ?? []))
      .map((file) => [computeFileId(file), file]),
  );
  const decoded = decodeFiles(
    files.filter((file) => 'data' in file),
    maxBytes,
  );
  const loaded: FileInput[] = [];
  let totalBytes = 0;
  for (const file of files) {
    const reference = 'storedId' in file ? references.get(file.storedId) : undefined;
    if ('storedId' in file && !reference)
      throw new Problem(
        'invalid_input',
        'A file\'s "url" names no file of this conversation. Send it as a data URL.',
      );
    const next = reference
      ? { name: reference.name, data: await chat.readFile(reference) }
      : decoded.shift()!;
    checkFileBytes((totalBytes += next.data.length), maxBytes);
    loaded.push(next);
  }
  return loaded;
}
