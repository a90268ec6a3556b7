import { addHandoffTools } from './conversation-tools';
import { PerdureError } from '../core/errors';
import type { Prompt } from '../core/definition';
import type { JsonObject } from '../core/json';
import type { Model } from '../providers/contract';
import type { AnyAgent, Budget, PerContext } from './agent';
import type { HookName } from './hooks';
import { getAnswerSchema, describeIssues, toJsonSchema } from './schema';
import { validateValue } from './standard-schema';
import type { Tool } from './tool';
import type { ToolSource } from './tool-source';

interface BoundHook {
  hook: (value: never, run: never) => unknown;
  context: unknown;
}

/** An agent bound to one conversation's context. Context-dependent options are evaluated on demand. */
export class BoundAgent {
  constructor(
    readonly agent: AnyAgent,
    readonly context: unknown,
    /** The other agents whose hooks apply, nearest first. */
    private readonly hookOwners: readonly BoundAgent[] = [],
  ) {}

  static async bind(
    agent: AnyAgent,
    context: JsonObject,
    hookOwners?: readonly BoundAgent[],
  ): Promise<BoundAgent> {
    if (!agent.context) return new BoundAgent(agent, context, hookOwners);
    const parsed = await validateValue(agent.context, context);
    if (!parsed.issues) return new BoundAgent(agent, parsed.value, hookOwners);
    throw new PerdureError(
      'invalid_context',
      `The context does not match the schema of agent "${agent.name}": ${describeIssues(parsed)}`,
    );
  }

  getModels(): Model[] {
    const fallback = this.resolve('fallback', this.agent.fallback) ?? [];
    if (!Array.isArray(fallback)) throw this.createResultError('fallback', 'must return an array of models');
    return [this.resolve('model', this.agent.model), ...(fallback as Model[])];
  }

  hasModelsPerContext(): boolean {
    return typeof this.agent.model === 'function' || typeof this.agent.fallback === 'function';
  }

  getBudget(): Budget | undefined {
    return this.resolve('budget', this.agent.budget);
  }

  /** Includes tool sources, which `Connections.expand` replaces with their tools. */
  getTools(): readonly (Tool | ToolSource)[] {
    return addHandoffTools(
      this.agent,
      (this.resolve('tools', this.agent.tools) ?? []) as readonly (Tool | ToolSource)[],
    );
  }

  hasHook(name: HookName): boolean {
    return this.agent.hooks?.[name] !== undefined || this.hookOwners.some((owner) => owner.hasHook(name));
  }

  /** The agent's own hook, then the inherited ones. A function that several agents share is listed once. */
  getHooks(name: HookName): BoundHook[] {
    const owners = [this, ...this.hookOwners];
    return owners.flatMap(({ agent: { hooks }, context }, index) => {
      const hook = hooks?.[name] as BoundHook['hook'] | undefined;
      // Two instances of one class share the method, but not its state.
      const isSame = ({ agent }: BoundAgent): boolean =>
        agent.hooks === hooks || (agent.hooks?.[name] === hook && Object.hasOwn(hooks ?? {}, name));
      const isLast = owners.findLastIndex(isSame) === index;
      return hook && isLast ? { hook: hook.bind(hooks), context } : [];
    });
  }

  getInstructions(): string {
    return this.resolve('instructions', this.agent.instructions) ?? '';
  }

  private resolve<Value>(option: keyof AnyAgent, value: PerContext<Value, unknown>): Value {
    if (typeof value !== 'function') return value;
    const result = (value as (context: unknown) => Value)(this.context);
    if (typeof (result as Partial<PromiseLike<unknown>> | undefined)?.then !== 'function') return result;
    // Nothing awaits the promise, so its rejection would be unhandled.
    Promise.resolve(result).catch(() => undefined);
    throw this.createResultError(option, 'returned a promise. Return the value synchronously');
  }

  private createResultError(option: keyof AnyAgent, problem: string): PerdureError {
    return new PerdureError(
      'invalid_agent',
      `Agent "${this.agent.name}": The ${option} function ${problem}.`,
    );
  }
}

export function createPrompt(agent: AnyAgent, instructions: string, tools: readonly Tool[]): Prompt {
  return {
    instructions: instructions.toWellFormed(),
    tools: tools.map(({ name, description, input }) => ({
      name,
      description: (description ?? '').toWellFormed(),
      inputSchema: toJsonSchema(input),
    })),
    toolChoice: agent.toolChoice ?? 'auto',
    parallelToolCalls: agent.parallelToolCalls ?? true,
    output: agent.output && toJsonSchema(getAnswerSchema(agent.output)),
  };
}

export function getModelName(model: Model): string {
  return `${model.provider}/${model.id}`;
}

/** Omits the models that are a function of the context. */
export function getStaticModels({ model, fallback = [] }: AnyAgent): Model[] {
  return [typeof model === 'function' ? [] : [model], typeof fallback === 'function' ? [] : fallback].flat();
}
