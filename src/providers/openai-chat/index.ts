import type OpenAI from 'openai';
import { z } from 'zod';
import { IMAGE_TYPES } from '../../core/messages';
import { optionalBoolean } from '../../core/options-schema';
import type { Model } from '../contract';
import { type Api, createApiModel } from '../shared/api-model';
import {
  findConnectionProblems,
  createMissingKeyProblem,
  readEnv,
  type SdkClient,
  type SdkResource,
} from '../shared/connection';
import { getCompatibleClient, getOpenAIClient } from '../shared/openai-client';
import { type ApiOptions, createOptionsCheck, splitOptions } from '../shared/options';
import { resolveDialect } from '../vendor-dialects';
import { type ChatChunk, ChatReader } from './reader';
import { chatTools, encodeRequest, type RequestSettings } from './request';

/** `OpenAI` or `AzureOpenAI`. */
export interface OpenAICompatibleClient extends SdkClient {
  chat: { completions: SdkResource };
}

const RESERVED_FIELDS = [
  'model',
  'messages',
  'tools',
  'tool_choice',
  'parallel_tool_calls',
  'functions',
  'function_call',
  'max_tokens',
  'max_completion_tokens',
  'stream',
  'n',
] as const;

export interface OpenAICompatibleOptions
  extends
    ApiOptions<OpenAICompatibleClient>,
    Omit<OpenAI.ChatCompletionCreateParamsStreaming, (typeof RESERVED_FIELDS)[number]> {
  /** Sends a prompt cache key. By default only for OpenAI's models: other servers cache without one. */
  cache?: boolean;
  /** The field for `maxOutputTokens`. Default `max_completion_tokens` for OpenAI's models, else `max_tokens`. */
  maxTokensField?: RequestSettings['maxTokensField'];
}

const findOptionProblems = createOptionsCheck({
  shape: {
    cache: optionalBoolean,
    maxTokensField: z.enum(['max_tokens', 'max_completion_tokens']).optional(),
  },
  vendorFields: [
    'audio',
    'frequency_penalty',
    'logit_bias',
    'logprobs',
    'metadata',
    'modalities',
    'moderation',
    'prediction',
    'presence_penalty',
    'prompt_cache_key',
    'prompt_cache_options',
    'prompt_cache_retention',
    'reasoning_effort',
    'response_format',
    'safety_identifier',
    'seed',
    'service_tier',
    'stop',
    'store',
    'stream_options',
    'temperature',
    'top_logprobs',
    'top_p',
    'user',
    'verbosity',
    'web_search_options',
  ] satisfies (keyof OpenAICompatibleOptions)[],
  reservedFields: RESERVED_FIELDS,
  allowsOtherFields: true,
});

const OPENAI_HOST = /^https:\/\/api\.openai\.com(\/|$)/;

const api: Api<OpenAICompatibleClient, ChatChunk> = {
  provider: 'openai-compatible',
  keyRemedy: "Pass this server's key as the model's `apiKey`. OPENAI_API_KEY is sent only to api.openai.com.",
  tools: chatTools,
  sdkHasIdleTimeout: false,
  getConnection(options) {
    const baseURL = options.baseURL ?? readEnv('OPENAI_BASE_URL') ?? '';
    const ownKey = options.apiKey?.trim();
    return {
      baseURL,
      apiKey: OPENAI_HOST.test(baseURL) ? (ownKey ?? readEnv('OPENAI_API_KEY')) : ownKey || undefined,
    };
  },
  findConnectionProblems: (connection) =>
    connection.apiKey === undefined && OPENAI_HOST.test(connection.baseURL)
      ? [createMissingKeyProblem('OPENAI_API_KEY')]
      : findConnectionProblems(connection),
  getSharedClient: (connection) =>
    (OPENAI_HOST.test(connection.baseURL) ? getOpenAIClient : getCompatibleClient)(connection),
  getResource: (client) => client.chat.completions,
  createReader: (onText) => new ChatReader(onText),
};

/** A model behind a Chat Completions server, such as Ollama, vLLM or llama.cpp. */
export function openaiCompatible(modelId: string, options: OpenAICompatibleOptions = {}): Model {
  const { cache, maxTokensField, ...common } = options;
  const baseURL = options.client?.baseURL ?? api.getConnection(options).baseURL;
  const { acceptsPdf, canForceTools } = resolveDialect({ baseURL, modelId, option: options.dialect });
  const { settings, vendorFields } = splitOptions(common, acceptsPdf ? {} : { fileTypes: IMAGE_TYPES });
  const { maxOutputTokens } = settings;
  const requestSettings = { model: modelId, maxOutputTokens, maxTokensField, cache, vendorFields };
  return createApiModel(api, {
    id: modelId,
    options,
    settings,
    canForceTools,
    optionProblems: findOptionProblems(options),
    encode: (request, tools, dialect) => encodeRequest(requestSettings, request, tools, dialect),
  });
}
