import type { JsonObject } from '../../core/json';
import type { ModelProblem, ModelRequest, ToolDescription } from '../contract';
import type { Dialect } from '../schema/dialects';
import { findRootProblem, toLenient } from '../schema/lenient';
import { toStrict } from '../schema/strict';
import { encodeItems } from './encode';

type Prompt = Pick<ModelRequest, 'tools' | 'output'>;

interface WireSchema {
  schema: JsonObject;
  strict: boolean;
}

export interface PreparedTools {
  encoded: Buffer;
  output: WireSchema | undefined;
  /** The original schemas of the tools whose optional fields were made nullable, by name. */
  withAddedNulls: ReadonlyMap<string, JsonObject>;
  problems: ModelProblem[];
}

interface CacheEntry {
  output: JsonObject | undefined;
  strict: boolean;
  prepared: PreparedTools;
}

/** Rewrites and encodes a tool list and an output schema for one API, once per definition. */
export class ToolEncoder {
  private readonly cache = new WeakMap<readonly ToolDescription[], CacheEntry>();

  constructor(
    private readonly dialect: Dialect,
    private readonly toWire: (tool: ToolDescription, input: WireSchema) => unknown,
  ) {}

  prepare(prompt: Prompt, strict: boolean): PreparedTools {
    const cached = this.cache.get(prompt.tools);
    if (cached && cached.output === prompt.output && cached.strict === strict) return cached.prepared;
    const prepared = this.rewrite(prompt, strict);
    this.cache.set(prompt.tools, { output: prompt.output, strict, prepared });
    return prepared;
  }

  private rewrite({ tools, output }: Prompt, strict: boolean): PreparedTools {
    const problems = findToolProblems(tools, this.dialect);
    const remaining = { ...this.dialect.perRequest };
    const tryStrictRewrite = (schema: JsonObject): JsonObject | string => {
      const rewritten = toStrict(schema, this.dialect);
      if ('unsupportedReason' in rewritten) return rewritten.unsupportedReason;
      if (rewritten.optionals > remaining.optionals)
        return `it has over ${remaining.optionals} optional fields`;
      if (rewritten.unions > remaining.unions)
        return `it has over ${remaining.unions} nullable or union fields`;
      remaining.optionals -= rewritten.optionals;
      remaining.unions -= rewritten.unions;
      return rewritten.schema;
    };

    // The output schema counts against the limits first, since only a tool can always do without strict mode.
    const strictOutput = output && tryStrictRewrite(output);
    if (output) {
      const rejectionReason =
        typeof strictOutput === 'string' && !this.dialect.hasLenientOutput && strictOutput;
      const cause = findRootProblem(output) ?? rejectionReason;
      if (cause) {
        const message = `The output schema would be rejected: ${cause}. Simplify it to objects with named, typed fields, or collect the value through a tool.`;
        problems.push({ kind: 'schema', message });
      }
    }

    const withAddedNulls = new Map<string, JsonObject>();
    const wireTools = tools.map((tool) => {
      const input = selectWireSchema(
        tool.inputSchema,
        strict && remaining.tools > 0 ? tryStrictRewrite(tool.inputSchema) : undefined,
      );
      if (input.strict) remaining.tools--;
      if (input.strict && this.dialect.requiresEveryField) withAddedNulls.set(tool.name, tool.inputSchema);
      return this.toWire(tool, input);
    });
    return {
      encoded: encodeItems(wireTools),
      output: output && selectWireSchema(output, strictOutput),
      withAddedNulls,
      problems,
    };
  }
}

function selectWireSchema(original: JsonObject, strictSchema: JsonObject | string | undefined): WireSchema {
  return typeof strictSchema === 'object'
    ? { schema: strictSchema, strict: true }
    : { schema: toLenient(original), strict: false };
}

function findToolProblems(tools: readonly ToolDescription[], { maxNameLength }: Dialect): ModelProblem[] {
  const problems: ModelProblem[] = [];
  for (const { name, inputSchema } of tools) {
    if (!/^[\w-]+$/.test(name) || name.length > maxNameLength) {
      const message = `The tool name "${name}" would be rejected. Use 1 to ${maxNameLength} letters, digits, "_" or "-".`;
      problems.push({ kind: 'schema', tool: name, message });
    }
    const cause = findRootProblem(inputSchema);
    if (cause) {
      const message = `The input of the tool "${name}" would be rejected: ${cause}. Wrap it in z.object({ … }).`;
      problems.push({ kind: 'schema', tool: name, message });
    }
  }
  return problems;
}
