import { runHook } from '../timeout';
import { computeDigest, computeTextDigest } from '../../agents/digest';
import { describeIssues, toJsonSchema } from '../../agents/schema';
import { validateValue, type Validation } from '../../agents/standard-schema';
import type { Tool } from '../../agents/tool';
import { parseModelJson, readModelValue } from '../../agents/values';
import { createToolFailure, type ToolFailure } from '../../core/tool-result';
import { getSafeMessage } from '../../core/redaction';

export interface ParsedArguments {
  input: unknown;
  /** Equal only if the same value reaches a tool of the same schema, effect and gate. */
  fingerprint: string;
}

/**
 * Always starts from the model's own text, so that a transform applies exactly once. `fingerprint` is
 * the recorded one of a prepared call. Release 0.1.0 computed it from the result of validation alone.
 */
export async function parseArguments(
  tool: Tool,
  text: string,
  { fingerprint }: { fingerprint?: string } = {},
): Promise<ParsedArguments | ToolFailure> {
  let value: unknown;
  try {
    value = parseModelJson(text.trim() || '{}');
  } catch (error) {
    return createToolFailure(
      'invalid_json',
      `The arguments are not valid JSON (${getSafeMessage(error)}). Call ${tool.name} again with one JSON object.`,
      true,
    );
  }
  const invalid = (problem: string): ToolFailure =>
    createToolFailure(
      'invalid_arguments',
      `The call did not run. Fix these arguments and call ${tool.name} again: ${problem}`,
      true,
    );
  const readWith = async (
    read: (schema: Tool['input'], value: unknown) => Promise<Validation>,
  ): Promise<ParsedArguments | ToolFailure> => {
    try {
      const parsed = await runHook("The tool's input schema", () => read(tool.input, value));
      if (parsed.issues) return invalid(describeIssues(parsed));
      return { input: parsed.value, fingerprint: computeDigest(getToolDigest(tool), parsed.value) };
    } catch (error) {
      return invalid(getSafeMessage(error));
    }
  };
  const current = await readWith(readModelValue);
  const isRecorded = (parsed: ParsedArguments | ToolFailure): boolean =>
    !('error' in parsed) && parsed.fingerprint === fingerprint;
  if (fingerprint === undefined || isRecorded(current)) return current;
  const validated = await readWith(validateValue);
  return isRecorded(validated) ? validated : current;
}

/** Throws if the rule does. Only a plain `false` waives the approval. */
export async function needsApproval({ approval }: Tool, input: unknown, context: unknown): Promise<boolean> {
  if (typeof approval !== 'object') return Boolean(approval);
  return (await runHook('approval.when', () => approval.when?.(input, { context }))) !== false;
}

const toolDigests = new WeakMap<Tool, string>();

function getToolDigest(tool: Tool): string {
  if (!toolDigests.has(tool)) {
    const { input, effect = 'write', approval = false, plan } = tool;
    const gate = typeof approval === 'object' ? (approval.roles ?? true) : approval;
    // Rewording a description changes nothing that runs, and must not void an open approval.
    const schema = JSON.stringify(toJsonSchema(input), (key, value: unknown) =>
      key === 'description' && typeof value === 'string' ? undefined : value,
    );
    toolDigests.set(tool, computeTextDigest(JSON.stringify([schema, effect, gate, plan?.role])));
  }
  return toolDigests.get(tool) as string;
}
