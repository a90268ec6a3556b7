import type OpenAI from 'openai';
import type { ModelRequest } from '../contract';
import { OPENAI_DIALECT } from '../schema/dialects';
import { isBlank } from '../shared/content';
import { encodeBody } from '../shared/encode';
import { type PreparedTools, ToolEncoder } from '../shared/tools';
import { TranscriptEncoder } from '../shared/transcript';
import { responsesTranscript } from './items';

export interface RequestSettings {
  model: string;
  maxOutputTokens: number | undefined;
  cache: boolean;
  vendorFields: Partial<OpenAI.Responses.ResponseCreateParams>;
}

export const responsesTools = new ToolEncoder(OPENAI_DIALECT, ({ name, description }, input) => ({
  type: 'function',
  name,
  description,
  parameters: input.schema,
  // If `strict` is omitted, the API attempts strict mode.
  strict: input.strict,
}));

const transcript = new TranscriptEncoder(responsesTranscript);

export function encodeRequest(
  settings: RequestSettings,
  request: ModelRequest,
  tools: PreparedTools,
): Buffer {
  const { vendorFields } = settings;
  const { toolChoice } = request;
  const fields = {
    model: settings.model,
    prompt_cache_key: settings.cache ? request.cacheKey : undefined,
    ...vendorFields,
    stream: true,
    // The transcript is stored in Temporal, so it must include the encrypted reasoning.
    store: vendorFields.store ?? false,
    include: [...new Set(['reasoning.encrypted_content', ...(vendorFields.include ?? [])])],
    max_output_tokens: request.maxOutputTokens ?? settings.maxOutputTokens,
    instructions: isBlank(request.instructions) ? undefined : request.instructions,
    ...(request.tools.length > 0 && {
      tool_choice: typeof toolChoice === 'object' ? { type: 'function', name: toolChoice.name } : toolChoice,
      parallel_tool_calls: request.parallelToolCalls,
    }),
    ...(tools.output && {
      text: { ...vendorFields.text, format: { type: 'json_schema', name: 'answer', ...tools.output } },
    }),
  };
  return encodeBody(fields, tools.encoded, 'input', transcript.encode(request));
}
