import type * as Sdk from '@anthropic-ai/sdk';
import { z } from 'zod';
import type { Model, ModelProblem } from '../contract';
import { type Api, createApiModel } from '../shared/api-model';
import {
  findConnectionProblems,
  createMissingKeyProblem,
  readEnv,
  type SdkClient,
  type SdkResource,
  getSharedClient,
} from '../shared/connection';
import { fetchModelResponse } from '../shared/limit-response';
import { type ApiOptions, createOptionsCheck, splitOptions } from '../shared/options';
import { getClaudeTraits } from './models';
import { AnthropicReader } from './reader';
import { anthropicTools, encodeRequest } from './request';

/** `Anthropic`, or its Bedrock, Vertex or Foundry variant. */
export interface AnthropicClient extends SdkClient {
  messages: SdkResource;
}

const RESERVED_FIELDS = [
  'model',
  'messages',
  'system',
  'tools',
  'tool_choice',
  'max_tokens',
  'stream',
  'cache_control',
] as const;

/** The SDK turns these into headers. Pass them in `headers`. */
type HeaderFields = 'user_profile_id' | 'workspace_id';

export interface AnthropicOptions
  extends
    ApiOptions<AnthropicClient>,
    Omit<Sdk.Anthropic.MessageCreateParamsStreaming, (typeof RESERVED_FIELDS)[number] | HeaderFields> {
  /** Prompt caching: on for five minutes (the default), on for `'1h'`, or off. */
  cache?: boolean | '1h';
}

const SAMPLING_FIELDS = ['temperature', 'top_p', 'top_k'];

const findOptionProblems = createOptionsCheck({
  shape: { cache: z.literal([true, false, '1h']).optional() },
  vendorFields: [
    'container',
    'diagnostics',
    'inference_geo',
    'metadata',
    'output_config',
    'service_tier',
    'speed',
    'stop_sequences',
    'thinking',
  ] satisfies (keyof AnthropicOptions)[],
  reservedFields: RESERVED_FIELDS,
  rejectedFields: SAMPLING_FIELDS,
});

/** With one of these set, the SDK finds credentials of its own. */
const SDK_CREDENTIAL_VARIABLES = [
  'ANTHROPIC_PROFILE',
  'ANTHROPIC_CONFIG_DIR',
  'ANTHROPIC_FEDERATION_RULE_ID',
];
const ANTHROPIC_URL = 'https://api.anthropic.com';
/** The tokens that the default output limit reserves for the answer, beyond the thinking budget. */
const ANSWER_TOKENS = 8192;

const api: Api<AnthropicClient, Sdk.Anthropic.RawMessageStreamEvent> = {
  provider: 'anthropic',
  keyRemedy: "Check ANTHROPIC_API_KEY or the model's `apiKey`, and that the key may use this model.",
  tools: anthropicTools,
  sdkHasIdleTimeout: true,
  getConnection: ({ baseURL, apiKey }) => ({
    baseURL: baseURL ?? readEnv('ANTHROPIC_BASE_URL') ?? ANTHROPIC_URL,
    // The SDK sends a key and a token alike, as a bearer token.
    apiKey: apiKey?.trim() ?? readEnv('ANTHROPIC_API_KEY') ?? readEnv('ANTHROPIC_AUTH_TOKEN'),
  }),
  findConnectionProblems: (connection) =>
    connection.apiKey === undefined && !SDK_CREDENTIAL_VARIABLES.some(readEnv)
      ? [createMissingKeyProblem('ANTHROPIC_API_KEY')]
      : findConnectionProblems(connection),
  getSharedClient: ({ baseURL, apiKey }) =>
    getSharedClient(['anthropic', baseURL, apiKey], () => {
      // eslint-disable-next-line @typescript-eslint/no-require-imports -- at first use; import() would load a second, ESM copy
      const { Anthropic } = require('@anthropic-ai/sdk') as typeof Sdk;
      // Null lets a profile supply its own base URL.
      return new Anthropic({
        baseURL: baseURL === ANTHROPIC_URL ? null : baseURL,
        apiKey,
        fetch: fetchModelResponse,
      });
    }),
  getResource: (client) => client.messages,
  createReader: (onText) => new AnthropicReader(onText),
};

/** A Claude model, through the Messages API. The vendor's own options go into the request. */
export function anthropic(modelId: Sdk.Anthropic.Model, options: AnthropicOptions = {}): Model {
  const { cache = true, ...common } = options;
  const traits = getClaudeTraits(modelId);
  const budget = options.thinking?.type === 'enabled' ? options.thinking.budget_tokens : 0;
  const { settings, vendorFields } = splitOptions(common, traits);
  const defaultOutputTokens = Math.max(traits.maxOutputTokens, budget + ANSWER_TOKENS);
  const maxOutputTokens = settings.maxOutputTokens ?? defaultOutputTokens;
  const requestSettings = { model: modelId, maxOutputTokens, cache, vendorFields };
  return createApiModel(api, {
    id: modelId,
    options,
    settings,
    defaultOutputTokens,
    leastOutputTokens: budget > 0 ? budget + 1 : undefined,
    canForceTools: traits.acceptsForcing && budget === 0,
    optionProblems: [...findOptionProblems(options), ...findRejectedOptions(options, budget)],
    encode: (request, tools, dialect) => encodeRequest(requestSettings, request, tools, dialect),
  });
}

/** `extraBody` is not checked, since other servers implement this API and accept sampling fields. */
function findRejectedOptions(options: AnthropicOptions, thinkingBudget: number): ModelProblem[] {
  const messages = SAMPLING_FIELDS.filter((field) => field in options).map(
    (field) => `Anthropic rejects \`${field}\` on every model. Remove it.`,
  );
  if (thinkingBudget > 0 && thinkingBudget >= (options.maxOutputTokens ?? Infinity)) {
    messages.push('The thinking budget leaves no tokens for the answer. Raise `maxOutputTokens` above it.');
  }
  return messages.map((message) => ({ kind: 'options', message }));
}
