import type { JsonObject } from '../json';
import type { FileReference, MediaType, Message } from '../messages';

export interface ToolDescription {
  name: string;
  description: string;
  /** JSON Schema with an object at its root. */
  inputSchema: JsonObject;
}

export type ToolChoice = 'auto' | 'required' | 'none' | { name: string };

export interface ModelRequest {
  instructions: string;
  /**
   * Starts with a user message, and every call is followed by its one result, in call order. Reasoning
   * and `native` data are present only where this model may have them back. A message is never mutated,
   * and is usually the same object at the next step, so its conversion can be kept in a `WeakMap`.
   */
  messages: readonly Message[];
  /** The same array until the agent's definition changes. */
  tools: readonly ToolDescription[];
  toolChoice: ToolChoice;
  parallelToolCalls: boolean;
  /** JSON Schema of the final answer, with an object at its root. */
  output?: JsonObject;
  /** Overrides `settings.maxOutputTokens`. */
  maxOutputTokens?: number;
  /** Stable for a conversation, and at most 64 characters. */
  cacheKey: string;
  /** The base64 content of a file in `messages`. */
  readFile(file: FileReference): string;
}

/** What the log cannot tell about a reply's request. A field is present only if it differs from its default. */
export interface RequestRecord {
  /** Default: `getToolChoice` of the prompt. */
  toolChoice?: ToolChoice;
  maxOutputTokens?: number;
  /** The provider rejected earlier reasoning, which this request and all later ones omit. */
  droppedReasoning?: true;
  /** The model's accepted media types, if a file of another type was omitted. */
  fileTypes?: readonly MediaType[];
}
