import { hash } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { z } from 'zod';
import { MODEL_SETTINGS_SCHEMA } from '../agents/options';
import { findSettingsProblem } from '../agents/schema';
import { isPerdureError, PerdureError } from '../core/errors';
import { isObject } from '../core/json';
import { createOptionsSchema, optionalBoolean, type OptionsShape } from '../core/options-schema';
import type {
  Model,
  ModelCall,
  ModelProblem,
  ModelReply,
  ModelRequest,
  ModelSettings,
} from '../providers/contract';
import { checkCallable, findDurationProblems, getIdleTimeoutMs } from '../providers/shared/api-model';
import { readReply } from '../providers/shared/read-stream';
import { sanitizeReply } from '../providers/shared/reply';
import { getEnvironmentKeys, readConnection } from './connection';
import { convertError } from './errors';
import { convertRequest } from './prompt';
import { AiSdkReader } from './reader';
import { type AiSdk, type CallOptions, type LanguageModel, loadAiSdk, type StreamPart } from './sdk';

const optionalNumber = z.number().optional();

/** The AI SDK's call settings, which are passed to the model unchanged. */
const CALL_SHAPE = {
  temperature: optionalNumber,
  topP: optionalNumber,
  topK: optionalNumber,
  presencePenalty: optionalNumber,
  frequencyPenalty: optionalNumber,
  seed: optionalNumber,
  stopSequences: z.array(z.string()).optional(),
  reasoning: z
    .enum(['provider-default', 'none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'])
    .optional(),
  headers: z.record(z.string(), z.string().optional()).optional(),
  providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
};

export interface AiSdkModelSettings extends ModelSettings, Pick<CallOptions, keyof typeof CALL_SHAPE> {
  /** Whether the model accepts a forced tool choice. Default true. */
  canForceTools?: boolean;
}

const SETTINGS_SCHEMA = createOptionsSchema({
  ...MODEL_SETTINGS_SCHEMA.shape,
  ...CALL_SHAPE,
  canForceTools: optionalBoolean,
} satisfies OptionsShape<AiSdkModelSettings>);

/** These adapters store `native` data in another format, so their model names must differ from an adapted one's. */
const FIRST_PARTY_PROVIDERS = ['anthropic', 'openai', 'openai-compatible'];

/** Adapts an AI SDK language model, such as `google('gemini-3-pro')`. The runtime makes the retries. */
export function fromAiSdkModel(
  model: Exclude<AiSdk.LanguageModel, string>,
  settings: AiSdkModelSettings = {},
): Model {
  const languageModel = upgradeModel(model);
  const { modelId: id } = languageModel;
  const provider = languageModel.provider + (FIRST_PARTY_PROVIDERS.includes(model.provider) ? '.ai-sdk' : '');
  const name = `${provider}/${id}`;
  const modelSettings: ModelSettings = pickKeys(settings, MODEL_SETTINGS_SCHEMA.shape);
  const callSettings: Partial<CallOptions> = pickKeys(settings, CALL_SHAPE);

  function findProblems(): ModelProblem[] {
    const problems: ModelProblem[] = [];
    const { missingKeyMessage } = readConnection(model);
    if (missingKeyMessage) problems.push({ kind: 'credentials', message: missingKeyMessage });
    const message = findSettingsProblem("the model's options", SETTINGS_SCHEMA, settings);
    if (message) problems.push({ kind: 'options', message });
    return problems.concat(findDurationProblems(modelSettings));
  }

  function getSecrets(): string[] {
    return [
      ...readConnection(model).headerSecrets,
      ...readConnection({ config: { headers: callSettings.headers } }).headerSecrets,
      ...getEnvironmentKeys(),
    ];
  }

  async function generate(request: ModelRequest, call: ModelCall): Promise<ModelReply> {
    call.signal.throwIfAborted();
    checkCallable(name, findProblems());
    const options: CallOptions = {
      ...callSettings,
      ...convertRequest(request, { provider, id }),
      maxOutputTokens: request.maxOutputTokens ?? modelSettings.maxOutputTokens,
      // An event that the provider does not translate still resets the idle timeout.
      includeRawChunks: true,
    };
    const source = {
      open: (signal: AbortSignal) => openStream(languageModel, options, signal),
      idleTimeoutMs: getIdleTimeoutMs(modelSettings),
      sdkHasIdleTimeout: false,
    };
    try {
      const reply = await readReply(source, (onText) => new AiSdkReader(onText), call);
      return sanitizeReply(reply, new Map());
    } catch (error) {
      call.signal.throwIfAborted();
      throw isPerdureError(error) ? error : convertError(error, name, getSecrets());
    }
  }

  return {
    provider,
    id,
    get endpoint() {
      return readConnection(model).endpoint;
    },
    get account() {
      const [secret] = readConnection(model).headerSecrets;
      return secret && hash('sha256', secret);
    },
    settings: modelSettings,
    canForceTools: settings?.canForceTools ?? true,
    problems: findProblems,
    getSecrets,
    generate,
  };
}

/** Validates `model`, and converts one that implements an earlier version of the provider specification. */
function upgradeModel(model: Exclude<AiSdk.LanguageModel, string>): LanguageModel {
  if (!isObject(model) || typeof model.doStream !== 'function') {
    throw new PerdureError(
      'invalid_settings',
      'fromAiSdkModel takes an AI SDK language model, such as google(\'gemini-3-pro\'). For a model id, pass gateway(id) from "ai".',
    );
  }
  const version: string = model.specificationVersion;
  if (version === 'v4') return model as LanguageModel;
  if (version !== 'v2' && version !== 'v3') {
    throw new PerdureError(
      'invalid_settings',
      `The specificationVersion of ${model.provider}/${model.modelId} is "${version}", and fromAiSdkModel takes "v2" to "v4". Install a version of its provider package for AI SDK 7.`,
    );
  }
  return loadAiSdk(`A model with specificationVersion "${version}"`).wrapLanguageModel({
    model,
    middleware: [],
  });
}

/** Rejects, or fails the stream, when `signal` aborts, even if the provider ignores `abortSignal`. */
async function openStream(
  model: LanguageModel,
  options: CallOptions,
  signal: AbortSignal,
): Promise<AsyncIterable<StreamPart>> {
  const aborted = Promise.withResolvers<never>();
  using _abortListener = addAbortListener(signal, () => aborted.reject(signal.reason));
  const { stream } = await Promise.race([
    model.doStream({ ...options, abortSignal: signal }),
    aborted.promise,
  ]);
  return stream.pipeThrough(new TransformStream<StreamPart, StreamPart>(), { signal });
}

function pickKeys(settings: object, shape: object): object {
  return Object.fromEntries(Object.entries(settings ?? {}).filter(([key]) => Object.hasOwn(shape, key)));
}
