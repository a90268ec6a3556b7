import type OpenAI from 'openai';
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
import { OPENAI_URL, getOpenAIClient } from '../shared/openai-client';
import { type ApiOptions, createOptionsCheck, splitOptions } from '../shared/options';
import { ResponsesReader } from './reader';
import { encodeRequest, responsesTools } from './request';

/** `OpenAI` or `AzureOpenAI`. */
export interface OpenAIClient extends SdkClient {
  responses: SdkResource;
}

const RESERVED_FIELDS = [
  'model',
  'input',
  'instructions',
  'tools',
  'tool_choice',
  'parallel_tool_calls',
  'max_output_tokens',
  'stream',
  'background',
  'conversation',
  'previous_response_id',
] as const;

export interface OpenAIOptions
  extends
    ApiOptions<OpenAIClient>,
    Omit<OpenAI.Responses.ResponseCreateParamsStreaming, (typeof RESERVED_FIELDS)[number]> {
  /** Sends a prompt cache key for each conversation. Default true. */
  cache?: boolean;
}

const findOptionProblems = createOptionsCheck({
  shape: { cache: optionalBoolean },
  vendorFields: [
    'access_programs',
    'background_options',
    'context_management',
    'image',
    'include',
    'max_tool_calls',
    'metadata',
    'moderation',
    'prompt',
    'prompt_cache_key',
    'prompt_cache_options',
    'prompt_cache_retention',
    'reasoning',
    'safety_identifier',
    'service_tier',
    'storage_routing',
    'store',
    'stream_options',
    'temperature',
    'text',
    'top_logprobs',
    'top_p',
    'truncation',
    'user',
  ] satisfies (keyof OpenAIOptions)[],
  reservedFields: RESERVED_FIELDS,
});

/** These have a window of 1,050,000 tokens, of which 128,000 are kept for output. */
const LONG_CONTEXT_MODELS = /^gpt-(6-luna|6-sol|6\.2-sol)($|-\d{4})/;
const LONG_CONTEXT_INPUT = 922_000;

const api: Api<OpenAIClient, OpenAI.Responses.ResponseStreamEvent> = {
  provider: 'openai',
  keyRemedy: "Check OPENAI_API_KEY or the model's `apiKey`, and that the key may use this model.",
  tools: responsesTools,
  sdkHasIdleTimeout: false,
  getConnection: ({ baseURL, apiKey }) => ({
    baseURL: baseURL ?? readEnv('OPENAI_BASE_URL') ?? OPENAI_URL,
    apiKey: apiKey?.trim() ?? readEnv('OPENAI_API_KEY'),
  }),
  findConnectionProblems: (connection) =>
    connection.apiKey === undefined
      ? [createMissingKeyProblem('OPENAI_API_KEY')]
      : findConnectionProblems(connection),
  getSharedClient: getOpenAIClient,
  getResource: (client) => client.responses,
  createReader: (onText) => new ResponsesReader(onText),
};

/** An OpenAI model, through the Responses API. The vendor's own options go into the request. */
export function openai(modelId: OpenAI.ResponsesModel, options: OpenAIOptions = {}): Model {
  const { cache = true, ...common } = options;
  const { settings, vendorFields } = splitOptions(common, {
    contextWindow: LONG_CONTEXT_MODELS.test(modelId) ? LONG_CONTEXT_INPUT : undefined,
  });
  const requestSettings = { model: modelId, maxOutputTokens: settings.maxOutputTokens, cache, vendorFields };
  return createApiModel(api, {
    id: modelId,
    options,
    settings,
    canForceTools: true,
    optionProblems: findOptionProblems(options),
    encode: (request, tools) => encodeRequest(requestSettings, request, tools),
  });
}
