import { LIMITS } from '../limits';
import type { IndexedMessage } from '../log';
import type { FileReference, MediaType } from '../messages';

export interface FileSelection {
  indexedMessages: IndexedMessage[];
  files: FileReference[];
  /** The files whose type is not among `fileTypes`, newest first. `isNewInput`: a user's, after the last reply. */
  unsupported: { file: FileReference; isNewInput: boolean }[];
}

/** Selects the newest files that fit one request. Older ones, and unsupported ones, are replaced by a note. */
export function selectFiles(
  messages: readonly IndexedMessage[],
  fileTypes?: readonly MediaType[],
): FileSelection {
  const selection: FileSelection = { indexedMessages: messages.slice(), files: [], unsupported: [] };
  const { indexedMessages, files, unsupported } = selection;
  let bytes = 0;
  let isAnswered = false;
  for (let index = messages.length - 1; index >= 0; index--) {
    const entry = messages[index] as IndexedMessage;
    const { message } = entry;
    isAnswered ||= message.role === 'assistant';
    if (message.role === 'assistant' || !message.files) continue;
    const retained = message.files.filter((file) => {
      if (fileTypes?.includes(file.mediaType) === false) {
        unsupported.push({ file, isNewInput: !isAnswered && message.role === 'user' });
        return false;
      }
      return files.length < LIMITS.files && (bytes += file.bytes) <= LIMITS.fileBytes && files.push(file);
    });
    if (retained.length < message.files.length) indexedMessages[index] = retainFiles(entry, retained);
  }
  return selection;
}

export function retainFiles<Holder extends Pick<IndexedMessage, 'message'>>(
  entry: Holder,
  files: FileReference[],
): Holder {
  const { message } = entry;
  if (message.role === 'assistant') return entry;
  const names = message.files?.filter((file) => !files.includes(file)).map((file) => file.name);
  if (message.role === 'user') {
    return {
      ...entry,
      message: {
        ...message,
        files,
        text: `${message.text}\n(Files that cannot be shown to you: ${names?.join(', ')})`,
      },
    };
  }
  const result = { ...message.result, files_that_cannot_be_shown: names };
  return { ...entry, message: { ...message, files, result } };
}
