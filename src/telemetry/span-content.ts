import type { Attributes } from '@opentelemetry/api';
import type { FileReference, Message } from '../core/messages';
import { truncateText } from '../core/text';
import type { ModelReply, ModelRequest, ReplyPart } from '../providers/contract';

/** Every step's span repeats the transcript, so each holds only the last messages. */
const MAX_MESSAGES = 20;
const MAX_PART_CHARS = 4_000;

export function truncatePart(text: string): string {
  return truncateText(text, MAX_PART_CHARS);
}

/** In the GenAI conventions' message format. Reasoning and the bytes of files are left out. */
export function getRequestAttributes({ instructions, messages }: ModelRequest): Attributes {
  return {
    'gen_ai.system_instructions': JSON.stringify([toTextPart(instructions)]),
    'gen_ai.input.messages': JSON.stringify(
      messages
        .slice(-MAX_MESSAGES)
        .map((message) => ({ role: message.role, parts: toMessageParts(message) })),
    ),
  };
}

export function getReplyAttributes({ content, vendorStop }: ModelReply): Attributes {
  const message = { role: 'assistant', parts: content.flatMap(toReplyParts), finish_reason: vendorStop };
  return { 'gen_ai.output.messages': JSON.stringify([message]) };
}

function toMessageParts(message: Message): object[] {
  if (message.role === 'assistant') return message.content.flatMap(toReplyParts);
  const part =
    message.role === 'user'
      ? toTextPart(message.text)
      : {
          type: 'tool_call_response',
          id: message.callId,
          response: truncatePart(JSON.stringify(message.result)),
        };
  return [part, ...(message.files ?? []).map(toFilePart)];
}

function toReplyParts(part: ReplyPart & { id?: string }): object[] {
  if (part.type === 'reasoning') return [];
  if (part.type === 'text') return [toTextPart(part.text)];
  return [
    {
      type: 'tool_call',
      id: part.id,
      name: truncatePart(part.name),
      arguments: truncatePart(part.arguments),
    },
  ];
}

function toTextPart(text: string): object {
  return { type: 'text', content: truncatePart(text) };
}

function toFilePart({ name, mediaType }: FileReference): object {
  return toTextPart(`(attached: ${name}, ${mediaType})`);
}
