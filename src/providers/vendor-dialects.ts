// What servers that implement the same API require of a request. A rule that every server accepts is not here.
import { LRUCache } from 'lru-cache';
import { z } from 'zod';

const dialectSchema = z.strictObject({
  /** The format of tool call ids: the server's own, or only 9 letters and digits. */
  callIds: z.enum(['any', 'nine-alphanumerics']),
  /** Whether an assistant message must, may or must not have `reasoning_content`. */
  reasoningContent: z.enum(['required', 'optional', 'rejected']),
  /** Whether the first tool call of an assistant message must have a thought signature. */
  requiresThoughtSignature: z.boolean(),
  /** Whether user and assistant messages must alternate. */
  requiresAlternatingRoles: z.boolean(),
  /** When the `output` schema is sent as `response_format`, which prevents tool calls on many servers. */
  responseFormat: z.enum(['always', 'without-tools', 'never']),
  maxTokensField: z.enum(['max_tokens', 'max_completion_tokens']),
  acceptsStreamOptions: z.boolean(),
  acceptsCacheKey: z.boolean(),
  acceptsPdf: z.boolean(),
  canForceTools: z.boolean(),
  /** Messages API: the position of the `cache_control` that caches the transcript. */
  cacheControl: z.enum(['top-level', 'last-block']),
  /** How an integer above 2^53 is passed to `client`. Some clients parse the body again, and would round a number. */
  largeIntegers: z.enum(['number', 'string']),
});

export type VendorDialect = z.infer<typeof dialectSchema>;
type Rules = Partial<VendorDialect>;

const DEFAULT_DIALECT: VendorDialect = {
  callIds: 'any',
  reasoningContent: 'optional',
  requiresThoughtSignature: false,
  requiresAlternatingRoles: false,
  responseFormat: 'without-tools',
  maxTokensField: 'max_tokens',
  acceptsStreamOptions: true,
  acceptsCacheKey: false,
  acceptsPdf: false,
  canForceTools: true,
  cacheControl: 'top-level',
  largeIntegers: 'number',
};

interface Vendor {
  /** Matches the host and port of the base URL. */
  host?: RegExp;
  /** Matches the model id. */
  model?: RegExp;
  /** Apply if `host` or `model` matches. */
  rules?: Rules;
  /** Apply if `host` matches, and override the rules of any vendor that `model` selected. */
  hostRules?: Rules;
}

const VENDORS = {
  openai: {
    model: /^(gpt-|o)\d/,
    rules: { maxTokensField: 'max_completion_tokens', acceptsCacheKey: true, acceptsPdf: true },
    host: /^api\.openai\.com$|\.openai\.azure\.com$/,
    hostRules: { responseFormat: 'always' },
  },
  deepseek: {
    model: /deepseek/i,
    rules: { reasoningContent: 'required' },
    host: /^api\.deepseek\.com$/,
    hostRules: { responseFormat: 'never' },
  },
  kimi: {
    model: /kimi|moonshot/i,
    host: /^api\.(moonshot\.(ai|cn)|kimi\.com)$/,
    rules: { reasoningContent: 'required' },
  },
  mistral: {
    model: /(mi|mini|magi|code|dev)stral|[mp]ixtral/i,
    rules: { callIds: 'nine-alphanumerics', requiresAlternatingRoles: true },
    host: /\.mistral\.ai$/,
    hostRules: { reasoningContent: 'rejected' },
  },
  gemini: {
    model: /gemini/i,
    host: /^generativelanguage\.googleapis\.com$/,
    rules: { requiresThoughtSignature: true },
  },
  groq: { host: /^api\.groq\.com$/, hostRules: { reasoningContent: 'rejected' } },
  // Ollama accepts `tool_choice` and ignores it.
  ollama: { host: /:11434$|^ollama\.com$/, hostRules: { canForceTools: false } },
  bedrock: {
    model: /(^|\.)anthropic\.claude|^arn:aws/,
    host: /^bedrock-runtime[.-]/,
    rules: { cacheControl: 'last-block', largeIntegers: 'string' },
  },
  vertex: {
    model: /^claude-.*@/,
    host: /aiplatform\.([\w-]+\.rep\.)?googleapis\.com$/,
    rules: { cacheControl: 'last-block', largeIntegers: 'string' },
  },
} satisfies Record<string, Vendor>;

const UNKNOWN_FIELD = /unsupported|not (supported|permitted|allowed)|extra_forbidden|unknown|unrecognized/i;

/** The rules that an error message implies, if it matches all of `patterns`. */
const REJECTIONS: readonly { patterns: RegExp[]; rules: Rules }[] = [
  { patterns: [/reasoning_content/, UNKNOWN_FIELD], rules: { reasoningContent: 'rejected' } },
  { patterns: [/reasoning[_ ]content/i], rules: { reasoningContent: 'required' } },
  { patterns: [/extra_content/, UNKNOWN_FIELD], rules: { requiresThoughtSignature: false } },
  { patterns: [/thought[_ ]?signature/i], rules: { requiresThoughtSignature: true } },
  { patterns: [/tool.?call.?id/i, /\b(9|nine)\b/], rules: { callIds: 'nine-alphanumerics' } },
  { patterns: [/must alternate|(successive|consecutive) user/i], rules: { requiresAlternatingRoles: true } },
  {
    patterns: [/response_format|json_schema/, /unavailable|unsupported|not support/i],
    rules: { responseFormat: 'never' },
  },
  { patterns: [/stream_options/, UNKNOWN_FIELD], rules: { acceptsStreamOptions: false } },
  { patterns: [/prompt_cache_key/, UNKNOWN_FIELD], rules: { acceptsCacheKey: false } },
  { patterns: [/use .?max_completion_tokens/i], rules: { maxTokensField: 'max_completion_tokens' } },
  { patterns: [/cache_control/], rules: { cacheControl: 'last-block' } },
];

export type VendorName = keyof typeof VENDORS;
export type DialectOption = VendorName | Rules;

export const dialectOptionSchema = z.union(
  [z.enum(Object.keys(VENDORS)), dialectSchema.partial()],
  `Expected one of ${Object.keys(VENDORS).join(', ')}, or an object with valid values for any of ${Object.keys(dialectSchema.shape).join(', ')}`,
);

interface DialectTarget {
  baseURL: string;
  modelId: string;
  option: DialectOption | undefined;
}

const tableDialects = new LRUCache<string, VendorDialect>({ max: 1024 });
const learnedRules = new LRUCache<string, Rules>({ max: 1024 });

/** In rising precedence: the model id, the base URL, the server's rejections, and the rules in `option`. */
export function resolveDialect(target: DialectTarget, learned = getLearnedRules(target)): VendorDialect {
  const { option } = target;
  const vendorName = typeof option === 'string' ? option : undefined;
  const key = `${vendorName} ${getCacheKey(target)}`;
  let dialect = tableDialects.get(key);
  if (!dialect) tableDialects.set(key, (dialect = findTableDialect(target, vendorName)));
  const overrides = Object.entries(typeof option === 'object' ? (option ?? {}) : {});
  return {
    ...dialect,
    ...learned,
    ...Object.fromEntries(overrides.filter(([, rule]) => rule !== undefined)),
  };
}

function findTableDialect(
  { baseURL, modelId }: DialectTarget,
  vendorName: VendorName | undefined,
): VendorDialect {
  const host = URL.parse(baseURL)?.host ?? '';
  const vendors = Object.entries<Vendor>(VENDORS);
  const byModel = vendorName ? [] : vendors.filter(([, vendor]) => vendor.model?.test(modelId));
  const byHost = vendors.filter(([name, vendor]) =>
    vendorName ? name === vendorName : vendor.host?.test(host),
  );
  return Object.assign(
    { ...DEFAULT_DIALECT },
    ...byModel.map(([, vendor]) => vendor.rules),
    ...byHost.flatMap(([, vendor]) => [vendor.rules, vendor.hostRules]),
  ) as VendorDialect;
}

/** Adjusts the dialect of one request to the server's rejections. Each adjustment is tried at most once. */
export class DialectNegotiation {
  private rules: Rules;
  private readonly untried = new Set(REJECTIONS);

  constructor(private readonly target: DialectTarget) {
    this.rules = getLearnedRules(target);
  }

  getDialect(): VendorDialect {
    return resolveDialect(this.target, this.rules);
  }

  /** Applies the next rule that `errorMessage` implies. Returns false if there is none. */
  applyRejection(errorMessage: string): boolean {
    const rejection = this.untried
      .values()
      .find(({ patterns }) => patterns.every((pattern) => pattern.test(errorMessage)));
    if (!rejection) return false;
    this.untried.delete(rejection);
    this.rules = { ...this.rules, ...rejection.rules };
    return true;
  }

  /** Call once the server has accepted a request, so that later requests of this process start with its rules. */
  saveRules(): void {
    if (this.untried.size < REJECTIONS.length) learnedRules.set(getCacheKey(this.target), this.rules);
  }
}

function getLearnedRules(target: DialectTarget): Rules {
  return learnedRules.get(getCacheKey(target)) ?? {};
}

function getCacheKey({ baseURL, modelId }: DialectTarget): string {
  return `${baseURL} ${modelId}`;
}
