import type { Duration } from '../core/duration';
import type { SharedBudget } from '../core/shared-budget';
import type { Model } from '../providers/contract';
import type { AgentHooks } from './hooks';
import type { Schema } from './standard-schema';
import type { Tool, UntypedContext } from './tool';
import type { ToolSource } from './tool-source';

export type PerContext<Value, Context> = Value | ((context: Context) => Value);

/** Each limit is checked before a call, and a model's output cap is lowered to the remaining budget. */
export interface Limits {
  /** Input tokens, cached or not, plus output tokens. */
  tokens?: number;
  /** US dollars. */
  cost?: number;
  toolCalls?: number;
  /** Total duration of model and tool calls. */
  time?: Duration;
}

export interface Budget {
  turn?: Limits;
  conversation?: Limits;
  shared?: SharedBudget;
}

/** An agent of the same worker, or its name. `description` tells the model when to transfer. */
export type Handoff = string | { name: string } | { agent: string | { name: string }; description?: string };

export interface Agent<Output = unknown, Context = never, ContextInput = unknown> {
  name: string;
  /** Types the context. Starting a conversation with a context that does not match is rejected. */
  context?: Schema<Context, ContextInput>;
  model: PerContext<Model, NoInfer<Context>>;
  /** Tried in order when a model is unavailable, rate limited, out of quota or unauthorised. */
  fallback?: PerContext<readonly Model[], NoInfer<Context>>;
  budget?: PerContext<Budget, NoInfer<Context>>;
  instructions?: PerContext<string, NoInfer<Context>>;
  tools?: PerContext<
    readonly (Tool<Schema, unknown, NoInfer<Context>> | ToolSource<NoInfer<Context>>)[],
    NoInfer<Context>
  >;
  /** Each adds the tool `transfer_to_<name>`, after which that agent answers in this conversation. */
  handoffs?: readonly Handoff[];
  /** Run around each model call and tool call, also those of subagents and after a handoff. */
  hooks?: AgentHooks<NoInfer<Context>>;
  /** `auto` (default), `none`, or for a turn's first step `required` or a tool's name. */
  toolChoice?: 'auto' | 'required' | 'none' | (string & {});
  /** Whether one reply may hold several calls. Default true. */
  parallelToolCalls?: boolean;
  /** Stores the whole of each truncated result, and adds the tool `read_result`. Default false. */
  resultPaging?: boolean;
  /** Runs model calls and `read` tools as local activities. A crash can repeat them. Default false. */
  quick?: boolean;
  /** The schema of the final answer, returned as `result.output`. */
  output?: Schema<Output>;
  /** Maximum number of model replies in one turn. Default 10. */
  maxIterations?: number;
  /** Closes an open conversation that has been idle this long. Default: never. */
  idleTimeout?: Duration;
}

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a context is both produced and consumed
export type AnyAgent = Agent<unknown, any>;

export function defineAgent<Output = undefined, Context = UntypedContext, ContextInput = UntypedContext>(
  options: Agent<Output, Context, ContextInput>,
): Agent<Output, Context, ContextInput> {
  return options;
}
