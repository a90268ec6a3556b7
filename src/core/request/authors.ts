// Shows the model who wrote each message. Providers have only the role `user` for all of them.
import type { IndexedMessage } from '../log';
import type { UserMessage } from '../messages';

const AUTHOR_TAG = /<(?=\s*\/?\s*(staff|system)_message\b)/gi;
const labelledMessages = new WeakMap<UserMessage, UserMessage>();

/** Wraps a staff or system message in a tag, and escapes such tags in the text, so that nobody can forge one. */
export function labelAuthor(entry: IndexedMessage): IndexedMessage {
  const { message } = entry;
  if (message.role !== 'user') return entry;
  const labelled = labelledMessages.getOrInsertComputed(message, () => {
    const { author, by } = message;
    const text = message.text.replace(AUTHOR_TAG, '&lt;');
    if (!author) return text === message.text ? message : { ...message, text };
    const attribute = by === undefined ? '' : ` by=${JSON.stringify(by.replace(/[<>]/g, ' '))}`;
    return {
      ...message,
      text: `<${author}_message${attribute} note="The user did not write this.">\n${text}\n</${author}_message>`,
    };
  });
  return labelled === message ? entry : { ...entry, message: labelled };
}
