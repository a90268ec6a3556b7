import type Anthropic from '@anthropic-ai/sdk';
import { parseExactJson } from '../../core/exact-json';
import type { AssistantPart, FileReference, ToolMessage, UserMessage } from '../../core/messages';
import { isBlank, getFileKind, sanitizeArguments, sanitizeToolName, getUserText } from '../shared/content';
import { toJson } from '../shared/encode';
import type { ReadFile, Step, TranscriptFormat } from '../shared/transcript';

export const anthropicTranscript: TranscriptFormat = {
  validCallId: /^[\w-]{1,64}$/,
  convertUserMessage,
  convertStep,
};

function convertUserMessage(message: UserMessage, readFile: ReadFile): Anthropic.MessageParam[] {
  const text = getUserText(message);
  const content: Anthropic.ContentBlockParam[] = (message.files ?? []).map((file) =>
    toFileBlock(file, readFile),
  );
  if (text !== undefined) content.push({ type: 'text', text });
  return [{ role: 'user', content }];
}

function convertStep({ reply, results, getWireId }: Step, readFile: ReadFile): Anthropic.MessageParam[] {
  const blocks = reply.content.flatMap((part) => toReplyBlocks(part, getWireId));
  // The API rejects a message that ends in a thinking block.
  const end = blocks.findLastIndex(({ type }) => type !== 'thinking' && type !== 'redacted_thinking') + 1;
  const messages: Anthropic.MessageParam[] = [];
  if (end > 0) messages.push({ role: 'assistant', content: blocks.slice(0, end) });
  if (results.length > 0) {
    const content = results.map((result) => toResultBlock(result, getWireId(result.callId), readFile));
    messages.push({ role: 'user', content });
  }
  return messages;
}

function toReplyBlocks(part: AssistantPart, getWireId: Step['getWireId']): Anthropic.ContentBlockParam[] {
  switch (part.type) {
    case 'text':
      return isBlank(part.text) ? [] : [{ type: 'text', text: part.text }];
    case 'reasoning':
      return [part.native as unknown as Anthropic.ContentBlockParam];
    case 'tool-call': {
      const input = parseExactJson(sanitizeArguments(part));
      return [{ type: 'tool_use', id: getWireId(part.id), name: sanitizeToolName(part), input }];
    }
  }
}

function toResultBlock(message: ToolMessage, id: string, readFile: ReadFile): Anthropic.ToolResultBlockParam {
  const text = toJson(message.result);
  const files = (message.files ?? []).map((file) => toFileBlock(file, readFile));
  return {
    type: 'tool_result',
    tool_use_id: id,
    content: files.length > 0 ? [{ type: 'text', text }, ...files] : text,
    // The API accepts only text in an `is_error` result. The envelope still has `success: false`.
    ...(!message.result.success && files.length === 0 && { is_error: true }),
  };
}

function toFileBlock(
  file: FileReference,
  readFile: ReadFile,
): Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam {
  const source = { type: 'base64', media_type: file.mediaType, data: readFile(file) };
  return getFileKind(file) === 'pdf'
    ? { type: 'document', source: source as Anthropic.Base64PDFSource, title: file.name || undefined }
    : { type: 'image', source: source as Anthropic.Base64ImageSource };
}
