import { z } from 'zod';
import { describeUnknownKey, isMisspelling } from '../../core/options';
import { anyValue, optionalBoolean, optionalString, type OptionsShape } from '../../core/options-schema';
import type { ModelProblem, ModelSettings } from '../contract';
import { type DialectOption, dialectOptionSchema } from '../vendor-dialects';

/** Options that all three adapters accept, in addition to the vendor's own request fields. */
export interface ApiOptions<Client> extends ModelSettings {
  baseURL?: string;
  apiKey?: string;
  /** Your own SDK instance, instead of `baseURL` and `apiKey`. Its retries are disabled per request. */
  client?: Client;
  /** Makes the vendor enforce tool schemas, where a schema supports strict mode. Default false. */
  strict?: boolean;
  /** Overrides Perdure's default for whether the model accepts a forced tool choice. */
  canForceTools?: boolean;
  /** A vendor's name, or single rules. By default it follows the base URL, the model id and the server's rejections. */
  dialect?: DialectOption;
  /** Sent with every request. */
  headers?: Record<string, string>;
  /** Request fields that the SDK's types lack, such as a beta's or a local server's. */
  extraBody?: Record<string, unknown>;
}

interface SplitOptions {
  settings: ModelSettings;
  /** Copied into the request body unchanged. */
  vendorFields: Record<string, unknown>;
}

export function splitOptions(
  options: ApiOptions<unknown>,
  defaults: Pick<ModelSettings, 'contextWindow' | 'fileTypes'> = {},
): SplitOptions {
  const { baseURL, apiKey, client, strict, canForceTools, dialect, headers, extraBody, ...rest } = options;
  const {
    timeout,
    retry,
    idleTimeout,
    maxOutputTokens,
    contextWindow,
    concurrency,
    tokensPerMinute,
    price,
    fileTypes,
    ...vendorFields
  } = rest;
  return {
    settings: {
      timeout,
      retry,
      idleTimeout,
      maxOutputTokens,
      contextWindow: contextWindow ?? defaults.contextWindow,
      concurrency,
      tokensPerMinute,
      price,
      fileTypes: fileTypes ?? defaults.fileTypes,
    },
    vendorFields: { ...vendorFields, ...extraBody },
  };
}

/** Types rule these fields out, but JavaScript callers and `extraBody` can still pass them. */
function findReservedFieldProblems(
  fields: Record<string, unknown>,
  reserved: readonly string[],
): ModelProblem[] {
  return reserved
    .filter((field) => fields[field] !== undefined)
    .map((field) => ({
      kind: 'options',
      message: `Perdure controls the request field \`${field}\`. Remove it from the model's options; ${
        field.startsWith('max_') ? 'use `maxOutputTokens`' : 'prompts and tools belong on the agent'
      }.`,
    }));
}

const COMMON_SHAPE = {
  baseURL: optionalString,
  apiKey: optionalString,
  client: z.custom((value) => typeof value === 'object', 'Expected an SDK client').optional(),
  strict: optionalBoolean,
  canForceTools: optionalBoolean,
  dialect: dialectOptionSchema.optional(),
  headers: z.record(z.string(), z.string().nullish()).optional(),
  extraBody: z.record(z.string(), z.unknown()).optional(),
  // The agent's check validates the settings of every model.
  timeout: anyValue,
  retry: anyValue,
  idleTimeout: anyValue,
  maxOutputTokens: anyValue,
  contextWindow: anyValue,
  concurrency: anyValue,
  tokensPerMinute: anyValue,
  price: anyValue,
  fileTypes: anyValue,
} satisfies OptionsShape<ApiOptions<unknown>>;

interface OptionRules {
  /** The adapter's own options. */
  shape: Record<string, z.ZodType>;
  /** The request fields in the SDK's types. */
  vendorFields: readonly string[];
  /** The request fields that Perdure sets. */
  reservedFields: readonly string[];
  /** Fields for which the adapter reports a problem of its own. */
  rejectedFields?: readonly string[];
  /** Each compatible server has fields of its own, so only a key that looks misspelt is rejected. */
  allowsOtherFields?: true;
}

export function createOptionsCheck(rules: OptionRules): (options: ApiOptions<unknown>) => ModelProblem[] {
  const schema = z.object({ ...COMMON_SHAPE, ...rules.shape });
  const validKeys = [...Object.keys(schema.shape), ...rules.vendorFields];
  // No vendor's request field has an uppercase letter.
  const isUnknown = (key: string): boolean =>
    !validKeys.includes(key) &&
    !rules.reservedFields.includes(key) &&
    !rules.rejectedFields?.includes(key) &&
    (!rules.allowsOtherFields || /[A-Z]/.test(key) || isMisspelling(key, validKeys));
  return (options) => {
    const messages = [
      ...Object.keys(options)
        .filter(isUnknown)
        .map((key) => `${describeUnknownKey(key, validKeys)} Put any other request field in \`extraBody\`.`),
      ...(schema.safeParse(options).error?.issues ?? []).map(
        ({ path, message }) => `${path.join('.')}: ${message}`,
      ),
    ];
    return [
      ...messages.map((message): ModelProblem => ({
        kind: 'options',
        message: `Fix the model's options: ${message}`,
      })),
      ...findReservedFieldProblems({ ...options, ...options.extraBody }, rules.reservedFields),
    ];
  };
}
