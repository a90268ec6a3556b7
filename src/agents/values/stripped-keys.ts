// zod and Valibot return the first member of a union that matches, without the keys of the other members.
// A transform can hide that in the output, so the library validates the members again to identify the match.
import { isObject, type JsonObject } from '../../core/json';
import { getBranches } from '../../providers/schema/nodes';
import { validateValue, type Issue, type Schema, type Validation } from '../standard-schema';
import type { AnnotatedSchema, Annotations } from './annotations';
import { expandSchemas, narrowVariants, type Variant } from './variant';

/** For a value that is validated again later, since a transform can mutate its input. */
export function validateCopy(schema: Schema, value: unknown): Promise<Validation> {
  return validateValue(schema, copyContainers(value));
}

/** Not `structuredClone`, since `z.preprocess` can return instances of the user's classes. */
function copyContainers(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyContainers);
  const isPlain = isObject(value) && !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value);
  if (!isPlain) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, copyContainers(field)]));
}

/** Returns an issue for each key of `input`, which is valid, that the matching member of a union removes. */
export async function findStrippedKeys(
  input: unknown,
  { jsonSchema, subschemas }: AnnotatedSchema,
): Promise<Issue[]> {
  const issues: Issue[] = [];

  async function visitValue(original: unknown, candidates: Variant[], path: PropertyKey[]): Promise<void> {
    const match = await findMatch(original, candidates, subschemas);
    if (!match) return;
    const { value, variant } = match;
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries())
        await visitValue(item, variant.getItemVariants(index), [...path, index]);
      return;
    }
    for (const [key, field] of Object.entries(value)) {
      if (field === null || field === undefined) continue;
      if (variant.allowsKey(key, true))
        await visitValue(field, variant.getPropertyVariants(key), [...path, key]);
      else
        issues.push({
          path,
          message: `The key "${key}" would be ignored, because the object matches an alternative without it first. Correct its value, or omit it.`,
        });
    }
  }

  await visitValue(input, expandSchemas([jsonSchema], jsonSchema), []);
  return issues;
}

/** Returns the variant that the library selects, and `value` after `z.preprocess`, if that is an object or array. */
async function findMatch(
  value: unknown,
  candidates: Variant[],
  subschemas: Schema[],
): Promise<{ value: object; variant: Variant } | undefined> {
  if (value === null) return undefined;
  let lastPreprocessor: Schema | undefined;
  // The candidates share their parts up to the next union, which then narrows them.
  for (let index = 0; index < (candidates[0]?.parts.length ?? 0); index++) {
    const part = candidates[0]!.parts[index]!;
    const preprocessor = subschemas[(part as Annotations)['x-perdure-preprocess'] ?? -1];
    // A reference can repeat the annotations of its target.
    if (preprocessor && preprocessor !== lastPreprocessor) {
      lastPreprocessor = preprocessor;
      const preprocessed = await validateCopy(preprocessor, value);
      if (preprocessed.issues) return undefined;
      value = preprocessed.value;
    }
    if (getBranches(part).length > 0) candidates = await selectMember(value, part, candidates, subschemas);
  }
  const [variant] = candidates;
  return typeof value === 'object' && value && variant?.accepts(value) ? { value, variant } : undefined;
}

/** Returns the `candidates` of the first member of `union` that accepts `value`. */
async function selectMember(
  value: unknown,
  union: JsonObject,
  candidates: Variant[],
  subschemas: Schema[],
): Promise<Variant[]> {
  const memberIndexes = (union as Annotations)['x-perdure-members'];
  const plausible = narrowVariants(candidates, (each) => each.accepts(value) && each.matchesLiterals(value));
  const members = getBranches(union)
    .map((branch, index) => ({ branch, schema: memberIndexes && subschemas[memberIndexes[index]!] }))
    .filter(({ branch }) => branch.type !== 'null' && plausible.some(({ parts }) => parts.includes(branch)));
  const getCandidates = (branch: JsonObject): Variant[] =>
    candidates.filter(({ parts }) => parts.includes(branch));
  let strictMatch: JsonObject | undefined;
  for (const { branch, schema } of members) {
    if (members.length === 1) return getCandidates(branch);
    if (!schema) break;
    const { issues } = await validateCopy(schema, value);
    if (!issues) return getCandidates(branch);
    // Within an intersection, zod accepts a strict member that fails only for its unknown keys.
    if (issues.every((issue) => 'code' in issue && issue.code === 'unrecognized_keys'))
      strictMatch ??= branch;
  }
  return strictMatch ? getCandidates(strictMatch) : [];
}
