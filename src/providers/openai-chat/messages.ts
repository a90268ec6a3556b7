import type OpenAI from 'openai';
import type { JsonObject } from '../../core/json';
import {
  getToolCalls,
  type FileReference,
  getText,
  type ToolMessage,
  type UserMessage,
} from '../../core/messages';
import {
  toDataUrl,
  isBlank,
  getFileKind,
  sanitizeArguments,
  sanitizeToolName,
  getUserText,
} from '../shared/content';
import { encodeItems, toJson } from '../shared/encode';
import type { ReadFile, Step, TranscriptFormat } from '../shared/transcript';
import type { VendorDialect } from '../vendor-dialects';

type TranscriptRules = Pick<
  VendorDialect,
  'callIds' | 'reasoningContent' | 'requiresThoughtSignature' | 'requiresAlternatingRoles'
>;

const VALID_CALL_IDS = {
  // Some models write ids such as `functions.get_order:0`, and expect them back.
  any: /^[\w.:-]{1,64}$/,
  'nine-alphanumerics': /^[a-zA-Z0-9]{9}$/,
};
/** Not empty, which Kimi rejects. */
const REASONING_PLACEHOLDER = '(omitted)';
/** The value that Gemini documents for a call whose signature is not available. */
const SIGNATURE_PLACEHOLDER = { google: { thought_signature: 'skip_thought_signature_validator' } };

export function createChatTranscript(rules: TranscriptRules): TranscriptFormat {
  const assistantSeparator = encodeItems([createAssistantSeparator(rules)]);
  const userSeparator = encodeItems([{ role: 'user', content: '(Continue.)' }]);
  return {
    // Mistral requires short ids, and no user message after a tool message. Every server accepts both.
    usesShortCallIds: true,
    getSeparator(previousRole, nextRole) {
      if (previousRole === 'tool') return nextRole === 'user' ? assistantSeparator : undefined;
      if (!rules.requiresAlternatingRoles || previousRole !== nextRole) return undefined;
      return nextRole === 'user' ? assistantSeparator : userSeparator;
    },
    validCallId: VALID_CALL_IDS[rules.callIds],
    convertUserMessage,
    convertStep: (step, readFile) => convertStep(step, readFile, rules),
  };
}

function createAssistantSeparator(rules: TranscriptRules): object {
  return { role: 'assistant', content: '(Received.)', ...applyReasoningRule({}, rules) };
}

function applyReasoningRule(fields: JsonObject, { reasoningContent }: TranscriptRules): object {
  if (reasoningContent === 'optional') return fields;
  const text = fields.reasoning_content || fields.reasoning || REASONING_PLACEHOLDER;
  return { ...fields, reasoning_content: reasoningContent === 'required' ? text : undefined };
}

function convertUserMessage(message: UserMessage, readFile: ReadFile): object[] {
  const text = getUserText(message);
  if (!message.files?.length) return [{ role: 'user', content: text }];
  const content = message.files.map((file) => toFilePart(file, readFile));
  if (text !== undefined) content.push({ type: 'text', text });
  return [{ role: 'user', content }];
}

function convertStep(
  { reply, results, getWireId }: Step,
  readFile: ReadFile,
  rules: TranscriptRules,
): object[] {
  const text = getText(reply);
  const reasoning = reply.content.find((part) => part.type === 'reasoning')?.native ?? {};
  // OpenRouter carries the signature in `reasoning_details`.
  const needsSignature = rules.requiresThoughtSignature && !reasoning.reasoning_details;
  const calls = getToolCalls(reply).map((call, index) => ({
    id: getWireId(call.id),
    type: 'function',
    function: { name: sanitizeToolName(call), arguments: sanitizeArguments(call) },
    extra_content:
      call.native?.extra_content ?? (needsSignature && index === 0 ? SIGNATURE_PLACEHOLDER : undefined),
  }));
  if (isBlank(text) && calls.length === 0) return [];
  const fileMessages = convertResultFiles(results, getWireId, readFile);
  return [
    {
      role: 'assistant',
      content: isBlank(text) ? null : text,
      // Under the field names that the server itself used.
      ...applyReasoningRule(reasoning, rules),
      tool_calls: calls.length > 0 ? calls : undefined,
    },
    ...results.map(({ callId, result }) => ({
      role: 'tool',
      tool_call_id: getWireId(callId),
      content: toJson(result),
    })),
    ...fileMessages.flatMap((message) => [createAssistantSeparator(rules), message]),
  ];
}

/** A tool message takes only text, so files follow all the results in a user message. */
function convertResultFiles(
  results: ToolMessage[],
  getWireId: Step['getWireId'],
  readFile: ReadFile,
): object[] {
  const content = results.flatMap(({ name, callId, files = [] }) =>
    files.length === 0
      ? []
      : [
          { type: 'text', text: `Files returned by the tool ${name} (call ${getWireId(callId)}):` },
          ...files.map((file) => toFilePart(file, readFile)),
        ],
  );
  return content.length > 0 ? [{ role: 'user', content }] : [];
}

function toFilePart(file: FileReference, readFile: ReadFile): OpenAI.ChatCompletionContentPart {
  return getFileKind(file) === 'pdf'
    ? { type: 'file', file: { filename: file.name, file_data: toDataUrl(file, readFile) } }
    : { type: 'image_url', image_url: { url: toDataUrl(file, readFile) } };
}
