import type { FileReference } from '../../core/messages';
import type { Conversation } from '../../sdk';
import { detectMediaType } from '../../storage/files';
import { computeFileId } from '../files';
import { Problem } from '../problem';
import { defineRoute } from '../route';
import { idParams, name, userQuery } from '../schemas';
import { isUserMessageVisible } from '../views';

export const fileRoutes = [
  defineRoute({
    name: 'getFile',
    method: 'get',
    path: '/v1/conversations/{id}/files/{fileId}',
    summary: "Download a message's file or, as an operator, a tool result's too",
    right: 'chat',
    params: idParams.extend({ fileId: name }),
    query: userQuery,
    replies: { 200: { description: 'The file, as an attachment.', file: true } },
    async handle({ caller, params, query }) {
      const { chat } = await caller.open(params.id, query.user);
      const file = await findFile(chat, params.fileId, caller.isOperator);
      const bytes = await chat.readFile(file);
      // These headers prevent a browser from rendering the file as a page of this origin.
      const headers = {
        'content-type': detectMediaType(bytes) ?? 'application/octet-stream',
        'content-disposition': `attachment; filename*=UTF-8''${encodeName(file.name)}`,
        'content-security-policy': "sandbox; default-src 'none'",
      };
      return { bytes, headers };
    },
  }),
];

async function findFile(chat: Conversation, id: string, isOperator: boolean): Promise<FileReference> {
  let from: string | undefined;
  do {
    const { messages, next } = await chat.transcriptPage({ from });
    const file = messages
      .flatMap((message) =>
        (message.role === 'user' && isUserMessageVisible(message, { isOperator })) ||
        (message.role === 'tool' && isOperator)
          ? (message.files ?? [])
          : [],
      )
      .find((item) => computeFileId(item) === id);
    if (file) return file;
    from = next;
  } while (from);
  throw new Problem('not_found', 'The conversation has no such file.');
}

/** Percent-encodes a file name according to RFC 8187. */
function encodeName(text: string): string {
  return encodeURIComponent(text.toWellFormed()).replace(
    /['()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16)}`,
  );
}
