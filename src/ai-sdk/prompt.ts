// Converts a `ModelRequest` to the options of `doStream`.
import { parseExactJson } from '../core/exact-json';
import {
  type AssistantPart,
  type FileReference,
  RESULT_LABEL,
  type ToolMessage,
  type UserMessage,
} from '../core/messages';
import type { Model, ModelRequest } from '../providers/contract';
import { toLenient } from '../providers/schema/lenient';
import { getUserText, isBlank, tryParseArguments, sanitizeToolName } from '../providers/shared/content';
import { encodeItems } from '../providers/shared/encode';
import { type ReadFile, type Step, TranscriptEncoder } from '../providers/shared/transcript';
import { resolveDialect } from '../providers/vendor-dialects';
import type { CallOptions, PromptMessage } from './sdk';

type ContentPart<Role> = Exclude<Extract<PromptMessage, { role: Role }>['content'], string>[number];
type ProviderOptions = CallOptions['providerOptions'];

/** Bedrock's provider deletes calls and results from a request that offers no tools. */
const PROVIDER_WITHOUT_TOOL_HISTORY = 'amazon-bedrock';

const validCallId = /^[\w.:-]{1,64}$/;
const transcript = new TranscriptEncoder({ validCallId, convertUserMessage, convertStep });
const textTranscript = new TranscriptEncoder({
  validCallId,
  convertUserMessage,
  convertStep: convertStepToText,
});

const SEPARATOR: PromptMessage = { role: 'assistant', content: [{ type: 'text', text: '(Received.)' }] };
/** For Mistral's models, which need short call ids and reject a user message after a tool message. */
const alternatingTranscript = new TranscriptEncoder({
  validCallId: /^[a-zA-Z0-9]{9}$/,
  usesShortCallIds: true,
  getSeparator: (previousRole, nextRole) =>
    previousRole !== 'assistant' && nextRole === 'user' ? encodeItems([SEPARATOR]) : undefined,
  convertUserMessage,
  convertStep: (step, readFile) =>
    convertStep(step, readFile).flatMap((message): PromptMessage[] =>
      message.role === 'user' ? [SEPARATOR, message] : [message],
    ),
});

function selectEncoder(
  { provider, id }: Pick<Model, 'provider' | 'id'>,
  canCallTools: boolean,
): TranscriptEncoder {
  if (!canCallTools && provider === PROVIDER_WITHOUT_TOOL_HISTORY) return textTranscript;
  const dialect = resolveDialect({ baseURL: '', modelId: id, option: undefined });
  return dialect.requiresAlternatingRoles ? alternatingTranscript : transcript;
}

export function convertRequest(
  request: ModelRequest,
  model: Pick<Model, 'provider' | 'id'>,
): Pick<CallOptions, 'prompt' | 'tools' | 'toolChoice' | 'responseFormat'> {
  const { tools, toolChoice, output } = request;
  const canCallTools = tools.length > 0 && toolChoice !== 'none';
  const messages = selectEncoder(model, canCallTools)
    .encode(request)
    .flatMap((items) => JSON.parse(`[${items.toString()}]`) as PromptMessage[]);
  const instructions = createInstructions(request);
  return {
    prompt: isBlank(instructions) ? messages : [{ role: 'system', content: instructions }, ...messages],
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, inputSchema }) => ({
        type: 'function',
        name,
        description,
        inputSchema: toLenient(inputSchema),
      })),
      toolChoice:
        typeof toolChoice === 'object' ? { type: 'tool', toolName: toolChoice.name } : { type: toolChoice },
    }),
    // With a response format, some models reject tools and others never call them.
    ...(output &&
      !canCallTools && { responseFormat: { type: 'json', name: 'answer', schema: toLenient(output) } }),
  };
}

function createInstructions({ instructions, tools, output }: ModelRequest): string {
  if (!output || tools.length === 0) return instructions;
  return `${instructions}\n\nYour final answer must be only a JSON object that matches this JSON Schema: ${JSON.stringify(output)}`.trimStart();
}

function convertUserMessage(message: UserMessage, readFile: ReadFile): PromptMessage[] {
  const content = (message.files ?? []).map((file) => toFilePart(file, readFile));
  const text = getUserText(message);
  if (text !== undefined) content.push({ type: 'text', text });
  return [{ role: 'user', content }];
}

function convertStep({ reply, results, getWireId }: Step, readFile: ReadFile): PromptMessage[] {
  const content = reply.content.flatMap((part) => toAssistantParts(part, getWireId));
  if (content.every(({ type }) => type !== 'text' && type !== 'tool-call')) return [];
  const messages: PromptMessage[] = [{ role: 'assistant', content }];
  if (results.length === 0) return messages;

  const toolNames = new Map(
    content.flatMap((part) => (part.type === 'tool-call' ? [[part.toolCallId, part.toolName]] : [])),
  );
  messages.push({
    role: 'tool',
    content: results.map(({ callId, name, result }) => ({
      type: 'tool-result',
      toolCallId: getWireId(callId),
      toolName: toolNames.get(getWireId(callId)) ?? name,
      output: { type: result.success ? 'json' : 'error-json', value: { ...result } },
    })),
  });
  // Not every provider accepts files in a tool result.
  const fileParts = results.flatMap((result) => toResultFileParts(result, readFile));
  if (fileParts.length > 0) messages.push({ role: 'user', content: fileParts });
  return messages;
}

function toAssistantParts(part: AssistantPart, getWireId: Step['getWireId']): ContentPart<'assistant'>[] {
  if (part.type === 'reasoning') return [part.native as unknown as ContentPart<'assistant'>];
  const providerOptions = part.native?.providerOptions as ProviderOptions;
  if (part.type === 'text')
    return isBlank(part.text) && !providerOptions ? [] : [{ type: 'text', text: part.text, providerOptions }];
  return [
    {
      type: 'tool-call',
      toolCallId: getWireId(part.id),
      toolName: sanitizeToolName(part),
      // A long number becomes a string, so that the model never reads rounded digits.
      input: tryParseArguments(part.arguments) ? parseExactJson(part.arguments, (digits) => digits) : {},
      providerOptions,
    },
  ];
}

function convertStepToText({ reply, results }: Step, readFile: ReadFile): PromptMessage[] {
  const lines = reply.content.flatMap((part) => {
    if (part.type === 'reasoning') return [];
    return part.type === 'text' ? part.text : `(Called the tool ${part.name} with ${part.arguments})`;
  });
  const text = lines.join('\n');
  if (isBlank(text)) return [];
  const resultParts = results.flatMap((message): ContentPart<'user'>[] => [
    {
      type: 'text',
      text: `The tool ${message.name} ended. ${RESULT_LABEL} ${JSON.stringify(message.result)}`,
    },
    ...toResultFileParts(message, readFile),
  ]);
  const assistant: PromptMessage = { role: 'assistant', content: [{ type: 'text', text }] };
  return resultParts.length > 0 ? [assistant, { role: 'user', content: resultParts }] : [assistant];
}

function toResultFileParts({ name, files = [] }: ToolMessage, readFile: ReadFile): ContentPart<'user'>[] {
  if (files.length === 0) return [];
  return [
    { type: 'text', text: `Files returned by the tool ${name}:` },
    ...files.map((file) => toFilePart(file, readFile)),
  ];
}

function toFilePart(file: FileReference, readFile: ReadFile): ContentPart<'user'> {
  const { name: filename, mediaType } = file;
  return { type: 'file', filename, mediaType, data: { type: 'data', data: readFile(file) } };
}
