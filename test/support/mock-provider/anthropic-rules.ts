import { checkAnthropicStrict, checkRoot } from './schema-rules';
import type { WireJson } from './types';
import { computeDigest, isBlank, rejectIf, extractText } from './wire';

const FIELDS = [
  ...['model', 'messages', 'max_tokens', 'system', 'tools', 'tool_choice', 'stream', 'thinking', 'metadata'],
  ...['cache_control', 'output_config', 'service_tier', 'speed', 'stop_sequences', 'inference_geo'],
  ...['container', 'diagnostics', 'context_management'],
];
const BLOCKS = {
  user: ['text', 'image', 'document', 'tool_result'],
  assistant: ['text', 'thinking', 'redacted_thinking', 'tool_use', 'server_tool_use'],
};
const REJECTS_FORCING = /(opus|sonnet)-5-[56]|fable-5-[12]/;
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

export function getBlocks(message: WireJson): WireJson[] {
  return typeof message?.content === 'string'
    ? [{ type: 'text', text: message.content }]
    : (message?.content ?? []);
}

/** Binds thinking to its own text, and to the system prompt, tools and messages before it. */
export function computeSignature(thinking: string, body: WireJson, messageCount: number): string {
  const earlier = body.messages
    .slice(0, messageCount)
    .map((message: WireJson) => [
      message.role,
      getBlocks(message).map(({ cache_control, ...block }) => block),
    ]);
  return `sig_${computeDigest(thinking)}_${computeDigest([extractText(body.system), body.tools ?? [], earlier])}`;
}

export function checkAnthropic(body: WireJson): void {
  const extra = Object.keys(body).find((field) => !FIELDS.includes(field));
  rejectIf(extra, `${extra}: Extra inputs are not permitted`);
  rejectIf(!(body.max_tokens >= 1), 'max_tokens: Field required');
  rejectIf(
    body.thinking?.budget_tokens >= body.max_tokens,
    '`max_tokens` must be greater than `thinking.budget_tokens`',
  );
  rejectIf(body.system && isBlank(extractText(body.system)), 'system: text content blocks must be non-empty');
  checkTools(body);

  rejectIf(body.messages?.[0]?.role !== 'user', 'messages: first message must use the "user" role');
  const ids = new Set<string>();
  body.messages.forEach((message: WireJson, index: number) => {
    const blocks = getBlocks(message);
    rejectIf(blocks.length === 0, `messages.${index}: all messages must have non-empty content`);
    rejectIf(
      blocks.at(-1).type === 'thinking',
      `messages.${index}: The final block in an assistant message cannot be \`thinking\`.`,
    );
    blocks.forEach((block, position) => {
      const where = `messages.${index}.content.${position}`;
      const allowed = BLOCKS[message.role as keyof typeof BLOCKS] ?? [];
      rejectIf(
        !allowed.includes(block.type),
        `${where}: Input tag '${block.type}' does not match any expected tag`,
      );
      checkBlock(block, where, ids);
      if (block.type === 'thinking')
        checkThinking(block, computeSignature(block.thinking, body, index), where);
    });
  });
  for (let index = 0; index <= body.messages.length; index++) checkPairing(body.messages, index);

  // A paused turn, which ends in a server tool's block, is the one reply that may be continued.
  const last = body.messages.at(-1);
  rejectIf(
    last.role === 'assistant' && getBlocks(last).at(-1).type !== 'server_tool_use',
    'This model does not support assistant message prefill. The conversation must end with a user message.',
  );
}

function checkTools({ tools = [], tool_choice: choice, model, thinking, output_config }: WireJson): void {
  const names = tools.map((tool: WireJson) => tool.name);
  rejectIf(new Set(names).size < names.length, 'tools: Tool names must be unique.');
  tools.forEach((tool: WireJson, index: number) => {
    rejectIf(!/^[\w-]{1,128}$/.test(tool.name), `tools.${index}.custom.name: String should match pattern`);
    checkRoot(tool.input_schema, `tools.${index}.custom.input_schema`);
  });
  const strict = tools.filter((tool: WireJson) => tool.strict).map((tool: WireJson) => tool.input_schema);
  rejectIf(strict.length > 20, 'Too many strict tools (limit: 20).');
  checkAnthropicStrict(output_config?.format ? [...strict, output_config.format.schema] : strict);

  if (!choice) return;
  rejectIf(tools.length === 0, 'tool_choice may only be specified while providing tools');
  rejectIf(
    choice.type === 'tool' && !names.includes(choice.name),
    `Tool '${choice.name}' not found in tools`,
  );
  rejectIf(
    choice.type === 'none' && 'disable_parallel_tool_use' in choice,
    'tool_choice.none.disable_parallel_tool_use: Extra inputs are not permitted',
  );
  if (choice.type !== 'any' && choice.type !== 'tool') return;
  rejectIf(
    REJECTS_FORCING.test(model),
    'tool_choice: type "tool" and "any" are not supported for this model.',
  );
  rejectIf(thinking?.type === 'enabled', 'Thinking may not be enabled when tool_choice forces tool use.');
}

function checkBlock(block: WireJson, where: string, ids: Set<string>): void {
  if (block.type === 'text') {
    rejectIf(isBlank(block.text), `${where}: text content blocks must contain non-whitespace text`);
  } else if (block.type === 'image' || block.type === 'document') {
    const types = block.type === 'image' ? IMAGE_TYPES : ['application/pdf'];
    rejectIf(
      !types.includes(block.source?.media_type),
      `${where}.source.media_type: Input should be ${types}`,
    );
    rejectIf(
      !block.source.data || /[^\w+/=]|=[^=]/.test(block.source.data),
      `${where}.source.data: invalid base64 data`,
    );
  } else if (block.type === 'tool_use') {
    rejectIf(
      !/^[\w-]+$/.test(block.id ?? ''),
      `${where}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`,
    );
    rejectIf(ids.has(block.id), `${where}: \`tool_use\` ids must be unique`);
    rejectIf(
      block.input?.constructor.name !== 'Object',
      `${where}.tool_use.input: Input should be a valid dictionary`,
    );
    ids.add(block.id);
  } else if (block.type === 'tool_result') {
    rejectIf(
      block.is_error && isBlank(extractText(block.content)),
      `${where}.tool_result: content cannot be empty if \`is_error\` is true`,
    );
    if (Array.isArray(block.content))
      block.content.forEach((inner: WireJson) => checkBlock(inner, where, ids));
  }
}

function checkThinking(block: WireJson, expected: string, where: string): void {
  const invalid = `${where}: Invalid \`signature\` in \`thinking\` block`;
  rejectIf(block.signature?.split('_')[1] !== expected.split('_')[1], invalid);
  rejectIf(block.signature !== expected, `${invalid}. The block is bound to a different conversation.`);
}

/** Stricter than the real API in one way: results must keep the order of their calls. */
function checkPairing(messages: WireJson[], index: number): void {
  const calls = getBlocks(messages[index - 1]).filter((block) => block.type === 'tool_use');
  const blocks = getBlocks(messages[index]);
  const orphan = blocks.filter((block) => block.type === 'tool_result')[calls.length];
  rejectIf(
    orphan,
    `messages.${index}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${orphan?.tool_use_id}.`,
  );
  const unanswered = calls.find((call, position) => blocks[position]?.tool_use_id !== call.id);
  rejectIf(
    unanswered,
    `messages.${index - 1}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${unanswered?.id}.`,
  );
}
