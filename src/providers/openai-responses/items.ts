import type OpenAI from 'openai';
import type { JsonObject } from '../../core/json';
import type { AssistantPart, FileReference, ToolMessage, UserMessage } from '../../core/messages';
import {
  toDataUrl,
  isBlank,
  getFileKind,
  sanitizeArguments,
  sanitizeToolName,
  getUserText,
} from '../shared/content';
import { toJson } from '../shared/encode';
import type { ReadFile, Step, TranscriptFormat } from '../shared/transcript';

export const responsesTranscript: TranscriptFormat = {
  validCallId: /^[\w-]{1,64}$/,
  convertUserMessage,
  convertStep,
};

function convertUserMessage(message: UserMessage, readFile: ReadFile): object[] {
  const text = getUserText(message);
  if (!message.files?.length) return [{ role: 'user', content: text }];
  const content = message.files.map((file) => toFilePart(file, readFile));
  if (text !== undefined) content.push({ type: 'input_text', text });
  return [{ role: 'user', content }];
}

function convertStep({ reply, results, getWireId }: Step, readFile: ReadFile): object[] {
  const replaysReasoning = canReplayReasoning(reply.content);
  return [
    ...reply.content.flatMap((part) => toReplyItems(part, replaysReasoning, getWireId)),
    ...results.map((result) => toResultItem(result, getWireId(result.callId), readFile)),
  ];
}

/**
 * The API links reasoning to the next item by id, and rejects either without the other. So a
 * reply is replayed with all of its reasoning and item ids, or with none.
 */
function canReplayReasoning(parts: readonly AssistantPart[]): boolean {
  return (
    parts.some(isReasoningItem) &&
    parts.every((part, index) => {
      if (part.type !== 'reasoning')
        return part.native?.itemId && !(part.type === 'text' && isBlank(part.text));
      return !isReasoningItem(part) || (hasReasoningContent(part.native) && index < parts.length - 1);
    })
  );
}

/** OpenAI encrypts its reasoning, and other servers send it as text. An item with neither cannot be replayed. */
function hasReasoningContent({ encrypted_content, content }: JsonObject): boolean {
  return Boolean(encrypted_content) || (Array.isArray(content) && content.length > 0);
}

/** Other opaque items, such as a compaction, are not linked to the next item. */
function isReasoningItem(part: AssistantPart): boolean {
  return part.type === 'reasoning' && part.native.type === 'reasoning';
}

function toReplyItems(
  part: AssistantPart,
  replaysReasoning: boolean,
  getWireId: Step['getWireId'],
): object[] {
  const id = replaysReasoning ? part.native?.itemId : undefined;
  switch (part.type) {
    case 'reasoning':
      return replaysReasoning || !isReasoningItem(part) ? [part.native] : [];
    case 'text': {
      if (isBlank(part.text)) return [];
      const phase = part.native?.phase;
      if (!replaysReasoning) return [{ role: 'assistant', content: part.text, phase }];
      const content = [{ type: 'output_text', text: part.text, annotations: [] }];
      return [{ type: 'message', id, role: 'assistant', status: 'completed', content, phase }];
    }
    case 'tool-call': {
      const call = {
        call_id: getWireId(part.id),
        name: sanitizeToolName(part),
        arguments: sanitizeArguments(part),
      };
      return [{ type: 'function_call', id, ...call }];
    }
  }
}

function toResultItem(message: ToolMessage, callId: string, readFile: ReadFile): object {
  const text = toJson(message.result);
  const files = (message.files ?? []).map((file) => toFilePart(file, readFile));
  const output = files.length > 0 ? [{ type: 'input_text', text }, ...files] : text;
  return { type: 'function_call_output', call_id: callId, output };
}

function toFilePart(file: FileReference, readFile: ReadFile): OpenAI.Responses.ResponseInputContent {
  return getFileKind(file) === 'pdf'
    ? { type: 'input_file', filename: file.name, file_data: toDataUrl(file, readFile) }
    : { type: 'input_image', image_url: toDataUrl(file, readFile), detail: 'auto' };
}
