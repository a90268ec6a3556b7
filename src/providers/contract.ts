import type { Duration, ModelRetryOptions } from '../core/duration';
import type { MediaType, ReasoningPart, TextPart, ToolCallPart } from '../core/messages';
import type { ModelRequest } from '../core/request/types';
import type { Usage } from '../core/usage';

export type { ModelRequest, ToolChoice, ToolDescription } from '../core/request/types';

/** The runtime's interface to a model. Creating one must be cheap: an agent may do it at every step. */
export interface Model {
  /** `anthropic`, `openai`, `openai-compatible`, or a name of your own. */
  readonly provider: string;
  /** The vendor's model id. */
  readonly id: string;
  /** Distinguishes endpoints that serve the same id. Contains no credentials. */
  readonly endpoint?: string;
  /** Equal for models that share a vendor's rate limit, such as a digest of the API key. */
  readonly account?: string;
  readonly settings: ModelSettings;
  /** The output token limit when `settings` has none, if the API requires one. */
  readonly defaultOutputTokens?: number;
  /** The minimum output token limit that the API accepts, if that is unusually high. */
  readonly leastOutputTokens?: number;
  /** The rates that the model's options request. */
  readonly billing?: Billing;
  /** When false, the runtime sends `auto`, instructs the model and checks the reply. */
  readonly canForceTools: boolean;
  /** Returns the problems that would fail every request (a missing key, a rejected schema), with remedies. */
  problems(prompt: Pick<ModelRequest, 'tools' | 'output'>): ModelProblem[];
  /** Returns the credentials that the runtime redacts from tool results, errors and approval previews. */
  getSecrets?(): readonly string[];
  /** One attempt, never retried here. Throws `ModelError`, or the signal's reason once aborted. */
  generate(request: ModelRequest, call: ModelCall): Promise<ModelReply>;
}

/** What selects a vendor's rates, besides the model id. */
export interface Billing {
  /** The fraction of cache writes that are kept for one hour, from 0 to 1. */
  oneHourCacheShare?: number;
  speed?: string;
  serviceTier?: string;
}

export interface ModelProblem {
  kind: 'credentials' | 'schema' | 'options';
  tool?: string;
  message: string;
}

/** Options that every model takes. */
export interface ModelSettings {
  /** For one attempt. Default 10 minutes. */
  timeout?: Duration;
  /** Default: outages and rate limits are retried for 1 hour, and attempts that the vendor may bill 5 times. */
  retry?: ModelRetryOptions;
  /** The maximum time without data on a response before it is retried. Default 2 minutes. */
  idleTimeout?: Duration;
  /**
   * The token limit of one reply, reasoning included. If unset, a truncated reply is retried with double the
   * limit.
   */
  maxOutputTokens?: number;
  /** In tokens. When known, old steps are summarised before a request exceeds it. */
  contextWindow?: number;
  /** The most requests at a time: for each worker, or for all of them with Redis. Further calls wait. */
  concurrency?: number;
  /** The most input and output tokens in any minute: for each worker, or for all of them with Redis. */
  tokensPerMinute?: number;
  /** US dollars per million tokens. Cache reads default to `input`, and writes to 1.25 times that (2 for 1 hour). */
  price?: { input: number; output: number; cacheRead?: number; cacheWrite?: number };
  /** The accepted media types. Default: images and PDFs, but only images on a compatible server. */
  fileTypes?: readonly MediaType[];
}

export interface ModelCall {
  signal: AbortSignal;
  /** Called with each text delta. Concatenated, the deltas equal the reply's text parts, or end with them. */
  onText(delta: string): void;
  /** Called when any other output arrives. The vendor may bill an attempt that fails after output. */
  onOutput?(): void;
}

/** A vendor's call id belongs in `native`: the runtime assigns `id`. */
export type ReplyPart = TextPart | ReasoningPart | Omit<ToolCallPart, 'id'>;

export type StopReason =
  /** A whole reply, with or without calls. */
  | 'complete'
  /** Truncated by the output token limit. */
  | 'length'
  | 'refusal'
  /** The vendor requires the reply to be appended and the model to be called again. */
  | 'pause';

export interface ModelReply {
  /** For a refusal, one text part with the vendor's explanation, if it gave one. */
  content: ReplyPart[];
  stop: StopReason;
  vendorStop: string;
  usage: Usage;
  /** The rates that the vendor reports. Each field overrides the model's `billing`. */
  billing?: Billing;
  /** The size of the context after this reply, if `usage` is the sum of several passes. */
  contextTokens?: number;
}

export type ModelErrorCode =
  | 'rate_limited'
  /** Overload, a 5xx, a dropped connection, or a truncated or stalled stream. */
  | 'provider_unavailable'
  | 'timeout'
  /** The vendor answered 200 with a reply that it marks as unusable. */
  | 'invalid_reply'
  | 'authentication'
  | 'quota_exhausted'
  | 'model_not_found'
  | 'bad_request'
  | 'context_overflow'
  /** Stored reasoning was rejected. The runtime drops it and retries once. */
  | 'reasoning_rejected'
  /** The model rejects a forced tool choice. The runtime adds an instruction instead. */
  | 'forcing_rejected'
  /** An unknown stop reason, or one that the vendor marks as not retryable. */
  | 'unexpected_stop';

const TRANSIENT_CODES: readonly ModelErrorCode[] = [
  'rate_limited',
  'provider_unavailable',
  'timeout',
  'invalid_reply',
];

/** Its message is stored in history: it names the cause and the remedy, and holds no credentials. */
export class ModelError extends Error {
  override readonly name = 'ModelError';
  readonly code: ModelErrorCode;
  readonly retryable: boolean;
  readonly retryAfterMs: number | undefined;

  constructor(
    code: ModelErrorCode,
    message: string,
    options: { retryable?: boolean; retryAfterMs?: number } = {},
  ) {
    super(message);
    this.code = code;
    this.retryable = options.retryable ?? TRANSIENT_CODES.includes(code);
    this.retryAfterMs = options.retryAfterMs;
  }
}

export function isModelError(error: unknown): error is ModelError {
  return (error as Partial<ModelError> | undefined)?.name === 'ModelError';
}
