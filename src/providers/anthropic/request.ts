import type Anthropic from '@anthropic-ai/sdk';
import { parseExactJson } from '../../core/exact-json';
import type { ModelRequest } from '../contract';
import { ANTHROPIC_DIALECT } from '../schema/dialects';
import { isBlank } from '../shared/content';
import { encodeBody, encodeItems } from '../shared/encode';
import { type PreparedTools, ToolEncoder } from '../shared/tools';
import { TranscriptEncoder } from '../shared/transcript';
import type { VendorDialect } from '../vendor-dialects';
import { anthropicTranscript } from './messages';

export interface RequestSettings {
  model: string;
  maxOutputTokens: number | undefined;
  cache: boolean | '1h';
  vendorFields: Partial<Anthropic.MessageCreateParams>;
}

export const anthropicTools = new ToolEncoder(ANTHROPIC_DIALECT, ({ name, description }, input) => ({
  name,
  description,
  input_schema: input.schema,
  // `strict` defaults to false, and not every cloud that hosts Claude accepts the field.
  ...(input.strict && { strict: true }),
}));

const transcript = new TranscriptEncoder(anthropicTranscript);

export function encodeRequest(
  settings: RequestSettings,
  request: ModelRequest,
  tools: PreparedTools,
  dialect: VendorDialect,
): Buffer {
  const { vendorFields, cache } = settings;
  const cacheControl = cache ? { type: 'ephemeral', ...(cache === '1h' && { ttl: cache }) } : undefined;
  const fields = {
    model: settings.model,
    ...vendorFields,
    stream: true,
    max_tokens: request.maxOutputTokens ?? settings.maxOutputTokens,
    // Two breakpoints. The top-level one follows the end of the transcript without touching its bytes.
    // The one on the instructions lets all conversations of an agent share them and the tools.
    cache_control: dialect.cacheControl === 'top-level' ? cacheControl : undefined,
    system: isBlank(request.instructions)
      ? undefined
      : [{ type: 'text', text: request.instructions, cache_control: cacheControl }],
    tool_choice: request.tools.length > 0 ? toToolChoice(request) : undefined,
    ...(tools.output && {
      output_config: {
        ...vendorFields.output_config,
        format: { type: 'json_schema', schema: tools.output.schema },
      },
    }),
  };
  const encoded = transcript.encode(request);
  const messages =
    cacheControl && dialect.cacheControl === 'last-block' ? markLastBlock(encoded, cacheControl) : encoded;
  return encodeBody(fields, tools.encoded, 'messages', messages);
}

/** Re-encodes only the last step, and leaves its cached encoding unchanged. */
function markLastBlock(encoded: Buffer[], cacheControl: object): Buffer[] {
  const index = encoded.findLastIndex((bytes) => bytes.length > 0);
  if (index < 0) return encoded;
  const messages = parseExactJson(`[${String(encoded[index])}]`) as { content: object[] }[];
  Object.assign(messages.at(-1)?.content.at(-1) ?? {}, { cache_control: cacheControl });
  return encoded.with(index, encodeItems(messages));
}

function toToolChoice({ toolChoice: choice, parallelToolCalls }: ModelRequest): Anthropic.ToolChoice {
  if (choice === 'none') return { type: 'none' };
  const parallel = parallelToolCalls ? {} : { disable_parallel_tool_use: true };
  if (typeof choice === 'object') return { type: 'tool', name: choice.name, ...parallel };
  return { type: choice === 'required' ? 'any' : 'auto', ...parallel };
}
