import { checkCall, checkDataUrl, checkFormat, checkFunctions, checkSampling } from './openai-common';
import type { WireJson } from './types';
import { isBlank, rejectIf } from './wire';

const MESSAGE_FIELDS = [
  ...['role', 'content', 'name', 'refusal', 'tool_calls', 'tool_call_id'],
  ...['reasoning', 'reasoning_content', 'reasoning_details', 'extra_content'],
];

export function checkChat(body: WireJson): void {
  const functions = (body.tools ?? []).map((tool: WireJson) => tool.function);
  checkFunctions(functions, body, body.tool_choice?.function?.name);
  checkFormat(body.response_format?.json_schema);
  checkSampling(body, body.reasoning_effort);
  if (/^gpt-[56]/.test(body.model)) {
    rejectIf(
      'max_tokens' in body,
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
      'unsupported_parameter',
    );
    rejectIf(
      functions.length > 0 && body.reasoning_effort !== 'none',
      `Function tools with reasoning_effort are not supported for ${body.model}. Please use /v1/responses instead.`,
    );
  }
  rejectIf(!body.messages?.length, "Invalid 'messages': empty array.");

  const ids = new Set<string>();
  const unanswered: string[] = [];
  const requireAnswers = () =>
    rejectIf(
      unanswered.length > 0,
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following did not have response messages: ${unanswered}`,
    );
  body.messages.forEach((message: WireJson, index: number) => {
    checkMessage(message, `messages[${index}]`);
    if (message.role === 'tool') {
      rejectIf(
        !unanswered.includes(message.tool_call_id),
        "Invalid parameter: messages with role 'tool' must be a response to a preceding message with 'tool_calls'.",
      );
      rejectIf(
        unanswered.shift() !== message.tool_call_id,
        `The result for ${message.tool_call_id} is out of order.`,
      );
      return;
    }
    requireAnswers();
    for (const call of message.tool_calls ?? []) {
      checkCall(call.id, call.function, ids);
      unanswered.push(call.id);
    }
  });
  requireAnswers();
}

function checkMessage(message: WireJson, where: string): void {
  const extra = Object.keys(message).find((field) => !MESSAGE_FIELDS.includes(field));
  rejectIf(extra, `Unknown parameter: '${where}.${extra}'.`);
  rejectIf(message.tool_calls?.length === 0, `Invalid '${where}.tool_calls': empty array.`);
  if (!Array.isArray(message.content)) {
    return rejectIf(isBlank(message.content) && !message.tool_calls, `Invalid '${where}.content': empty.`);
  }
  for (const part of message.content) {
    rejectIf(
      part.type !== 'text' && message.role !== 'user',
      `Invalid '${where}': only user messages take files.`,
    );
    if (part.type === 'image_url') checkDataUrl(part.image_url?.url, /^image\//);
    else if (part.type === 'file') checkDataUrl(part.file?.file_data, /^application\/pdf$/);
    else rejectIf(part.type !== 'text' || isBlank(part.text), `Invalid '${where}.content': bad part.`);
  }
}
