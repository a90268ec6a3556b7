import type { ToolResult } from '../../../src/core/tool-result';

/** Untyped JSON from a request body or an event. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type WireJson = any;

export type ApiName = 'anthropic' | 'responses' | 'chat';

export interface RecordedRequest {
  api: ApiName;
  model: string;
  body: WireJson;
  raw: string;
  headers: Record<string, string | string[] | undefined>;
  system: string;
  toolNames: string[];
  turns: Turn[];
  userTexts: string[];
  /** Every tool result envelope, in order. */
  results: ToolResult[];
  /** Those after the last assistant message. */
  lastResults: ToolResult[];
  /** Assistant messages since the last user text. */
  step: number;
  /** Resolves if the client disconnects before the response is complete. */
  closed: Promise<void>;
}

export interface Reply {
  /** An array is sent chunk by chunk. */
  text?: string | string[];
  thinking?: string;
  /** String `args` are sent as they are. */
  calls?: { name: string; args: object | string; id?: string }[];
  /** Only Anthropic can pause. */
  stop?: 'length' | 'refusal' | 'pause';
  /** `input` excludes `cacheRead`. By default, a token is four characters. */
  usage?: { input?: number; output?: number; cacheRead?: number };
  /** The delay before each chunk of text. */
  chunkDelayMs?: number;
  /** Awaited before each chunk of text. */
  beforeChunk?: (index: number) => unknown;
  /** Happens after any text is sent. */
  fault?: 'cut' | 'drop' | 'stall' | 'overloaded-event';
  /** The stream stays open after its text until this resolves. Then it ends, or has its `fault`. */
  endAfter?: Promise<unknown>;
  error?: HttpError;
}

export interface HttpError {
  status: number;
  type?: string;
  code?: string;
  message?: string;
  headers?: Record<string, string>;
}

export type Script = Reply[] | ((request: RecordedRequest) => Reply | Promise<Reply>);

export type Turn = { role: 'assistant' } | { role: 'user'; text: string } | { role: 'tool'; text: string };

/** A reply with every default filled in. */
export interface FullReply {
  chunks: string[];
  thinking: string | undefined;
  calls: { name: string; args: string; id: string | undefined }[];
  stop: Reply['stop'];
  usage: { input: number; output: number; cacheRead: number };
  /** Differs between the steps of a conversation, yet is the same for the same request. */
  tag: string;
}

/** Server-sent events, grouped so that the server can delay the text and inject a fault after it. */
export interface Frames {
  opening: string[];
  text: string[];
  closing: string[];
}

export interface MockApi {
  name: ApiName;
  path: RegExp;
  /** Throws an `InvalidRequestError` for a request that the real API rejects. */
  check(body: WireJson): void;
  read(body: WireJson): { system: string; toolNames: string[]; turns: Turn[] };
  createFrames(reply: FullReply, body: WireJson): Frames;
  createErrorBody(error: HttpError): object;
  overloadedEvent: string;
  createAuthError(key: string): HttpError;
  createOverflowError(tokens: number, limit: number): HttpError;
}
