import type { Json } from '../core/json';
import type { ToolResult } from '../core/tool-result';
import type { ModelReply, ModelRequest } from '../providers/contract';

export interface HookRun<Context> {
  /** Parsed by the schema of the agent that defines the hook. */
  context: Context;
  conversationId: string;
  /** The name of the agent that makes the call, which may be a subagent or the target of a handoff. */
  agent: string;
  /** Aborts at the hook's timeout. */
  signal: AbortSignal;
}

export interface ModelHookRun<Context> extends HookRun<Context> {
  /** `provider/id`. */
  model: string;
  /** A `probe` tests whether a shorter request is accepted. Its reply is discarded. */
  purpose: 'step' | 'summary' | 'probe';
}

export interface HookedToolCall {
  /** The tool's name. */
  tool: string;
  /** The parsed input, as JSON. Undefined for a result that arrives when the input is no longer stored. */
  input: Json | undefined;
}

type Replacement<Value> = Value | void | Promise<Value | void>;

/** Each hook gets a copy of its value. It may change that copy, return a replacement, or throw. */
export interface AgentHooks<Context> {
  beforeModelCall?: (request: ModelRequest, run: ModelHookRun<Context>) => Replacement<ModelRequest>;
  /** Turns off the streaming of text. */
  afterModelCall?: (reply: ModelReply, run: ModelHookRun<Context>) => Replacement<ModelReply>;
  /** Throw a `ToolError` to reject the call. The return value is ignored. */
  beforeToolCall?: (call: HookedToolCall, run: HookRun<Context>) => unknown;
  afterToolCall?: (
    call: HookedToolCall & { result: ToolResult },
    run: HookRun<Context>,
  ) => Replacement<ToolResult>;
}

export type HookName = keyof AgentHooks<unknown>;

/** Throw it from a hook to end the turn as `refused`. `code` and `message` become the turn's `error`. */
export class GuardrailError extends Error {
  override readonly name = 'GuardrailError';
  readonly code: string;

  constructor(code: string, message: string = 'A guardrail blocked the turn.') {
    super(message);
    if (typeof code !== 'string' || !/^[\w.:-]{1,64}$/.test(code))
      throw new TypeError(
        'The code of a GuardrailError must be 1 to 64 letters, digits or "_.:-", such as "unsafe_output".',
      );
    this.code = code;
  }
}

export function isGuardrailError(error: unknown): error is GuardrailError {
  const candidate = error as Partial<GuardrailError> | undefined;
  return candidate?.name === 'GuardrailError' && typeof candidate.code === 'string';
}
