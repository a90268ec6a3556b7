import { isRawJson, parseExactJson } from '../../core/exact-json';
import { LIMITS } from '../../core/limits';
import { describeUnknownKey } from '../../core/options';
import { TOO_DEEP } from '../../core/size';
import { truncateText } from '../../core/text';
import { MAX_ISSUES } from '../schema';
import type { Issue } from '../standard-schema';
import type { AnnotatedSchema } from './annotations';
import { expandSchemas, narrowVariants, type Variant } from './variant';

/** Such as `12.345`, whose point is a thousands separator in many locales. */
const AMBIGUOUS_DECIMAL = /^-?[1-9]\d{0,2}\.\d{3}$/;

interface Normalization {
  value: unknown;
  /** Unknown keys, lossy coercions, and the inexact numbers that `parseExactJson` has marked. */
  issues: Issue[];
  /** An object has a key that only some of the union members that may match it declare. */
  mayStripKeys: boolean;
}

/**
 * Replaces what the schema does not accept and has one reading: null for an optional field, and a number,
 * boolean, array or object as its exact JSON in a string. Returns `value` itself if nothing changes.
 * With `isMinimal`, replaces only the values that `z.coerce` or `.catch()` would accept and misread.
 */
export function normalizeValue(
  value: unknown,
  { jsonSchema, stripsKeys }: AnnotatedSchema,
  { isMinimal = false } = {},
): Normalization {
  const normalizer = new Normalizer(stripsKeys, isMinimal);
  return {
    value: normalizer.normalize(value, expandSchemas([jsonSchema], jsonSchema)),
    issues: normalizer.issues,
    mayStripKeys: normalizer.mayStripKeys,
  };
}

class Normalizer {
  readonly issues: Issue[] = [];
  mayStripKeys = false;
  private readonly path: (string | number)[] = [];

  constructor(
    private readonly stripsKeys: boolean,
    private readonly isMinimal: boolean,
  ) {}

  normalize(original: unknown, variants: Variant[]): unknown {
    // The root is never decoded, because a subagent's workflow reads the model's own text.
    const isDecodable = typeof original === 'string' && this.path.length > 0 && this.mayReplace(variants);
    const value = isDecodable ? decodeString(original, variants) : original;
    if (isLossyCoercion(value, variants))
      this.addIssue(
        `${truncateText(JSON.stringify(value), 50)} cannot be converted to the type of this field without loss.`,
      );
    if (typeof value !== 'object' || value === null) return value;
    if (isRawJson(value)) {
      this.addIssue(
        `The number ${truncateText(value.rawJSON, 50)} cannot be read without rounding. Send it as a string if the field takes one. A number holds 15 digits.`,
      );
      return value;
    }
    if (this.path.length >= LIMITS.jsonDepth) {
      this.issues.push({ message: `The object ${TOO_DEEP}` });
      return value;
    }
    const candidates = variants.filter((variant) => variant.accepts(value));
    return Array.isArray(value)
      ? this.normalizeArray(value, candidates)
      : this.normalizeObject(value as Record<string, unknown>, candidates);
  }

  private mayReplace(variants: Variant[]): boolean {
    return !this.isMinimal || variants.some((variant) => variant.coerces || variant.catches);
  }

  private normalizeArray(items: unknown[], variants: Variant[]): unknown[] {
    const normalized = items.map((item, index) =>
      this.normalizeChild(
        index,
        item,
        collectVariants(variants, (variant) => variant.getItemVariants(index)),
      ),
    );
    return normalized.every((item, index) => item === items[index]) ? items : normalized;
  }

  private normalizeObject(object: Record<string, unknown>, candidates: Variant[]): unknown {
    const keys = Object.keys(object);
    const variants = candidates.length > 1 ? this.selectVariants(object, keys, candidates) : candidates;
    let changes: Map<string, unknown> | undefined;
    for (const key of keys) {
      const isDeclared = variants.length === 1 && variants[0]!.keys.has(key);
      const owners = isDeclared ? variants : variants.filter((variant) => this.allowsKey(variant, key));
      if (variants.length > 0 && owners.length === 0) this.addUnknownKey(key, variants);
      const original = object[key];
      if (typeof original === 'number' || typeof original === 'boolean') continue;
      const fieldVariants = collectVariants(owners, (variant) => variant.getPropertyVariants(key));
      if (typeof original === 'string' && fieldVariants.some((variant) => variant.accepts(original)))
        continue;
      const isAbsent =
        original === null &&
        owners.some((variant) => variant.keys.has(key) && !variant.requiredKeys.has(key)) &&
        !fieldVariants.some((variant) => variant.accepts(null));
      if (isAbsent && !this.mayReplace(fieldVariants)) continue;
      const field = isAbsent ? undefined : this.normalizeChild(key, original, fieldVariants);
      if (field !== original) (changes ??= new Map()).set(key, field);
    }
    if (!changes) return object;
    const entries = keys.map((key) => [key, changes.has(key) ? changes.get(key) : object[key]] as const);
    return Object.fromEntries(entries.filter(([, field]) => field !== undefined));
  }

  /** Narrows a union by its discriminators and required keys. A filter that no variant passes is skipped. */
  private selectVariants(object: Record<string, unknown>, keys: string[], candidates: Variant[]): Variant[] {
    const matchesLiterals = (variant: Variant): boolean => variant.matchesLiterals(object);
    const hasRequiredKeys = (variant: Variant): boolean =>
      variant.requiredKeys.values().every((key) => Object.hasOwn(object, key as string));
    const variants = narrowVariants(narrowVariants(candidates, matchesLiterals), hasRequiredKeys);
    if (!this.stripsKeys) return variants;
    // The keys of two variants do not combine, since the library keeps those of one.
    const counts = variants.map((variant) => keys.filter((key) => this.allowsKey(variant, key)).length);
    if (variants.length > 1 && Math.min(...counts) < keys.length) this.mayStripKeys = true;
    const maxCount = Math.max(...counts);
    const best = variants.filter((_variant, index) => counts[index] === maxCount);
    return maxCount === keys.length ? best : best.slice(0, 1);
  }

  private allowsKey(variant: Variant, key: string): boolean {
    return variant.allowsKey(key, this.stripsKeys || this.path.length === 0);
  }

  private normalizeChild(key: string | number, value: unknown, variants: Variant[]): unknown {
    this.path.push(key);
    const normalized = this.normalize(value, variants);
    this.path.pop();
    return normalized;
  }

  private addUnknownKey(key: string, variants: Variant[]): void {
    if (this.issues.length >= MAX_ISSUES) return;
    this.addIssue(describeUnknownKey(key, [...new Set(variants.flatMap((variant) => [...variant.keys]))]));
  }

  private addIssue(message: string): void {
    if (this.issues.length < MAX_ISSUES) this.issues.push({ path: [...this.path], message });
  }
}

function collectVariants(parents: Variant[], getChildren: (parent: Variant) => Variant[]): Variant[] {
  return parents.length === 1 ? getChildren(parents[0]!) : [...new Set(parents.flatMap(getChildren))];
}

/** Whether `z.coerce` would read null or blank text as a value such as 0, or round the digits of a string. */
function isLossyCoercion(value: unknown, variants: Variant[]): boolean {
  if (value !== null && typeof value !== 'string') return false;
  const coercing = variants.find((variant) => variant.coerces && !variant.catches);
  if (!coercing || variants.some((variant) => variant.accepts(value))) return false;
  if (value === null || value.trim() === '') return true;
  const number = Number(value);
  return coercing.accepts(0) && Math.abs(number) > Number.MAX_SAFE_INTEGER && String(number) !== value;
}

function decodeString(text: string, variants: Variant[]): unknown {
  if (variants.length === 0 || variants.some((variant) => variant.accepts(text))) return text;
  let value: unknown;
  try {
    value = parseExactJson(text);
  } catch {
    return text;
  }
  if (value === null || typeof value === 'string' || isRawJson(value)) return text;
  const isExact =
    typeof value === 'object' || (JSON.stringify(value) === text && !AMBIGUOUS_DECIMAL.test(text));
  return isExact && variants.some((variant) => variant.accepts(value)) ? value : text;
}
