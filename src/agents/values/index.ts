// The one path from a model's JSON to a validated value: tool arguments, MCP arguments and structured output.
import { parseExactJson } from '../../core/exact-json';
import { validateValue, type Schema, type Validation } from '../standard-schema';
import { getAnnotatedSchema } from './annotations';
import { normalizeValue } from './normalize';
import { findStrippedKeys, validateCopy } from './stripped-keys';

interface ReadOptions {
  /** Tries the normalized value before the original, since strict mode writes null for each absent field. */
  prefersNormalized?: boolean;
}

/** Throws a `SyntaxError` if `text` is not JSON. Numbers are marked rather than rounded. */
export function parseModelJson(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch (error) {
    // The reviver is recursive. `readModelValue` rejects a value that is this deep.
    if ((error as Error).name === 'RangeError') return JSON.parse(text);
    throw error;
  }
}

/**
 * Rejects the inexact numbers and unknown keys of `value`, from `parseModelJson`, and validates it.
 * Normalization applies only if `schema` rejects `value` as it is, or would coerce it.
 */
export async function readModelValue(
  schema: Schema,
  value: unknown,
  { prefersNormalized }: ReadOptions = {},
): Promise<Validation> {
  const annotated = getAnnotatedSchema(schema);
  const { value: normalized, issues, mayStripKeys } = normalizeValue(value, annotated);
  if (issues.length > 0) return { issues };
  const minimal = normalized === value ? value : normalizeValue(value, annotated, { isMinimal: true }).value;
  const validate = mayStripKeys ? validateCopy : validateValue;
  let input = prefersNormalized ? normalized : minimal;
  let result = await validate(schema, input);
  if (result.issues && normalized !== minimal) {
    input = prefersNormalized ? minimal : normalized;
    const second = await validate(schema, input);
    if (!prefersNormalized || !second.issues) result = second;
  }
  if (result.issues || !mayStripKeys) return result;
  const strippedKeys = await findStrippedKeys(input, annotated);
  return strippedKeys.length > 0 ? { issues: strippedKeys } : result;
}
