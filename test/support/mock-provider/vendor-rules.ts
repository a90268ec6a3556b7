// The rules that each vendor adds to the API that it implements, from its documentation and public bug reports.
import type { WireJson } from './types';
import { rejectIf } from './wire';

const filterByRole = (body: WireJson, role: string): WireJson[] =>
  body.messages.filter((message: WireJson) => message.role === role);

function checkMistral(body: WireJson): void {
  body.messages.forEach((message: WireJson, index: number) => {
    const previousRole = body.messages[index - 1]?.role;
    rejectIf(previousRole === 'tool' && message.role === 'user', "Unexpected role 'user' after role 'tool'");
    rejectIf(
      previousRole === message.role && message.role !== 'tool',
      'After the optional system message, conversation roles must alternate user and assistant roles',
    );
    rejectIf('reasoning_content' in message, 'reasoning_content: Extra inputs are not permitted');
    for (const { id } of message.tool_calls ?? [])
      rejectIf(
        !/^[a-zA-Z0-9]{9}$/.test(id),
        `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`,
      );
  });
  rejectIf(
    body.messages.at(-1).role === 'assistant',
    'Expected last role User or Tool (or Assistant with prefix True) for serving but got assistant',
  );
}

function checkDeepSeek(body: WireJson): void {
  rejectIf(body.response_format?.type === 'json_schema', 'This response_format type is unavailable now');
  rejectIf(
    body.tools &&
      filterByRole(body, 'assistant').some((message) => typeof message.reasoning_content !== 'string'),
    'The `reasoning_content` in the thinking mode must be passed back to the API.',
  );
}

function checkKimi(body: WireJson): void {
  const index = body.messages.findIndex(
    (message: WireJson) => message.tool_calls && !message.reasoning_content,
  );
  rejectIf(
    index >= 0,
    `thinking is enabled but reasoning_content is missing in assistant tool call message at index ${index}`,
  );
}

function checkGemini(body: WireJson): void {
  for (const { tool_calls: calls } of filterByRole(body, 'assistant')) {
    rejectIf(
      calls && !calls[0].extra_content?.google?.thought_signature,
      'Function call is missing a thought_signature in functionCall parts.',
    );
  }
}

function checkGroq(body: WireJson): void {
  rejectIf(body.response_format && body.tools, 'json mode cannot be combined with tool/function calling');
  for (const message of filterByRole(body, 'assistant')) {
    rejectIf(
      'reasoning_content' in message,
      "for 'role:assistant': property 'reasoning_content' is unsupported",
    );
    rejectIf(message.tool_calls?.[0].extra_content, "property 'extra_content' is unsupported");
  }
}

/** The real servers accept such a request, and then cannot call a tool. */
function checkConstrainedDecoding(body: WireJson): void {
  rejectIf(body.response_format && body.tools, 'The mock provider cannot call tools under a grammar.');
}

function checkBedrock(body: WireJson): void {
  rejectIf('cache_control' in body, 'cache_control: Extra inputs are not permitted');
}

export const VENDOR_RULES = {
  mistral: checkMistral,
  deepseek: checkDeepSeek,
  kimi: checkKimi,
  gemini: checkGemini,
  groq: checkGroq,
  ollama: checkConstrainedDecoding,
  vllm: checkConstrainedDecoding,
  bedrock: checkBedrock,
};

export type MockVendor = keyof typeof VENDOR_RULES;
