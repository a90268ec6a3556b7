import type { ModelRequest } from '../contract';
import { OPENAI_DIALECT } from '../schema/dialects';
import { isBlank } from '../shared/content';
import { encodeBody, encodeItems } from '../shared/encode';
import { type PreparedTools, ToolEncoder } from '../shared/tools';
import { TranscriptEncoder } from '../shared/transcript';
import type { VendorDialect } from '../vendor-dialects';
import { createChatTranscript } from './messages';
import { selectOutputMode } from './output';

export interface RequestSettings {
  model: string;
  maxOutputTokens: number | undefined;
  maxTokensField: VendorDialect['maxTokensField'] | undefined;
  cache: boolean | undefined;
  vendorFields: Record<string, unknown>;
}

export const chatTools = new ToolEncoder(OPENAI_DIALECT, ({ name, description }, input) => ({
  type: 'function',
  // `strict` defaults to false, and some servers reject unknown fields.
  function: { name, description, parameters: input.schema, ...(input.strict && { strict: true }) },
}));

/** One for each combination of rules, since an encoder caches its output. */
const transcriptEncoders = new Map<string, TranscriptEncoder>();

function getTranscriptEncoder(dialect: VendorDialect): TranscriptEncoder {
  const { callIds, reasoningContent, requiresThoughtSignature, requiresAlternatingRoles } = dialect;
  const rules = { callIds, reasoningContent, requiresThoughtSignature, requiresAlternatingRoles };
  const key = Object.values(rules).join();
  return transcriptEncoders.getOrInsertComputed(
    key,
    () => new TranscriptEncoder(createChatTranscript(rules)),
  );
}

export function encodeRequest(
  settings: RequestSettings,
  request: ModelRequest,
  tools: PreparedTools,
  dialect: VendorDialect,
): Buffer {
  const { toolChoice } = request;
  const { sendsResponseFormat, sendsTools, instruction = '' } = selectOutputMode(request, dialect);
  const fields = {
    model: settings.model,
    prompt_cache_key: (settings.cache ?? dialect.acceptsCacheKey) ? request.cacheKey : undefined,
    stream_options: dialect.acceptsStreamOptions ? { include_usage: true } : undefined,
    ...settings.vendorFields,
    stream: true,
    [settings.maxTokensField ?? dialect.maxTokensField]: request.maxOutputTokens ?? settings.maxOutputTokens,
    ...(sendsTools && {
      tool_choice:
        typeof toolChoice === 'object'
          ? { type: 'function', function: { name: toolChoice.name } }
          : toolChoice,
      parallel_tool_calls: request.parallelToolCalls ? undefined : false,
    }),
    ...(sendsResponseFormat && {
      response_format: { type: 'json_schema', json_schema: { name: 'answer', ...tools.output } },
    }),
  };
  const instructions = [request.instructions, instruction].filter((text) => !isBlank(text)).join('\n\n');
  const system = encodeItems(isBlank(instructions) ? [] : [{ role: 'system', content: instructions }]);
  const messages = [system, ...getTranscriptEncoder(dialect).encode(request)];
  return encodeBody(fields, sendsTools ? tools.encoded : Buffer.alloc(0), 'messages', messages);
}
