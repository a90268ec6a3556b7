import type { Field, JsonSchema } from './fields';
import type { RuleFinding } from './finding';
import { splitWords } from './words';

const IDENTIFIER_SUFFIXES = new Set(['id', 'ids', 'number', 'numbers']);
const CHOICE_SUFFIXES = new Set(['status', 'category', 'priority', 'severity', 'mode', 'direction', 'kind']);
const LISTS_CHOICES =
  /\bone of:? +(?!(the|our|your|their|its|these|those)\b)\S+(,| or )|\beither \S+ or \S+?\.?$|['"`] *(,|or|, or) *['"`]|\w \| \w/i;
const GIVES_EXAMPLES = /\b(e\.g\.|for example|such as|like|etc\b|free[- ](form|text))/i;

export function* lintField(field: Field): Generator<RuleFinding> {
  const lastWord = splitWords(field.name).at(-1) ?? '';
  const nonLiteralVariants = field.variants.filter((shape) => !shape.enum && shape.const === undefined);

  // An object is described by its fields, and a union's discriminator by its value.
  const isSelfDescribing =
    field.variants.some((shape) => shape.properties) || field.variants[0]?.const !== undefined;
  if (!field.description?.trim() && !isSelfDescribing) {
    yield {
      field: field.path,
      rule: 'undescribed-field',
      message: 'The field has no description.',
      remedy: 'Add `.describe()` with its meaning, its format and an example.',
    };
  }

  const missingBounds = new Set(nonLiteralVariants.flatMap(getMissingBounds));
  if (missingBounds.size > 0 && !IDENTIFIER_SUFFIXES.has(lastWord)) {
    yield {
      field: field.path,
      rule: 'unbounded-number',
      message: 'The model may pass a number of any size.',
      remedy: `Add ${[...missingBounds].join(' and ')}.`,
    };
  }

  const isFreeText = nonLiteralVariants.some(
    (shape) => hasType(shape, 'string') && !shape.pattern && !shape.format,
  );
  const description = field.description ?? '';
  const suggestsChoices =
    CHOICE_SUFFIXES.has(lastWord) || field.name === 'type' || LISTS_CHOICES.test(description);
  if (isFreeText && suggestsChoices && !GIVES_EXAMPLES.test(description)) {
    yield {
      field: field.path,
      rule: 'enum-like-string',
      message: 'The field seems to take a fixed set of values, but accepts any string.',
      remedy: 'Use `z.enum([...])`. If the set is open, give examples in its description ("such as …").',
    };
  }
}

function getMissingBounds(shape: JsonSchema): string[] {
  if (!hasType(shape, 'number') && !hasType(shape, 'integer')) return [];
  return [
    ...([shape.minimum, shape.exclusiveMinimum].some(isBound) ? [] : ['`.min()`']),
    ...([shape.maximum, shape.exclusiveMaximum].some(isBound) ? [] : ['`.max()`']),
  ];
}

/** zod bounds every integer by the safe integer range, which does not count as a bound. */
function isBound(limit: unknown): boolean {
  return typeof limit === 'number' && Math.abs(limit) < Number.MAX_SAFE_INTEGER;
}

function hasType(shape: JsonSchema, type: string): boolean {
  return [shape.type].flat().some((each) => each === type);
}
