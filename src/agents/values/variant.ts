import { isObject, type Json, type JsonObject } from '../../core/json';
import { asList, asSchema, getTypes, resolveReference } from '../../providers/schema/nodes';
import { compilePattern } from '../json-schema';
import type { Annotations } from './annotations';

const JSON_TYPES = ['null', 'boolean', 'number', 'string', 'array', 'object'];
const CHILD_KEYWORDS = ['additionalProperties', 'unevaluatedProperties'];

/** One alternative of a JSON Schema, with references and unions expanded. A value must match all of `parts`. */
export class Variant {
  /** The declared property names. */
  readonly keys: Set<string>;
  readonly requiredKeys: Set<Json>;
  readonly coerces: boolean;
  readonly catches: boolean;
  private readonly patterns: [pattern: RegExp, schema: JsonObject, owner: JsonObject][];
  private readonly tupleLength: number;
  private readonly acceptedTypes: Set<Json>;
  private readonly acceptedLiterals: Json[][];
  private readonly children = new Map<string | number | undefined, Variant[]>();

  constructor(
    /** Outermost first. */
    readonly parts: JsonObject[],
    private readonly root: JsonObject,
  ) {
    this.coerces = parts.some((part) => (part as Annotations)['x-perdure-coerce'] === true);
    this.catches = parts.some((part) => (part as Annotations)['x-perdure-catch'] === true);
    this.keys = new Set(parts.flatMap(listDeclaredKeys));
    this.requiredKeys = new Set(parts.flatMap((part) => asList(part.required)));
    this.patterns = parts.flatMap((part) =>
      Object.entries(asSchema(part.patternProperties)).map(
        ([pattern, schema]): [RegExp, JsonObject, JsonObject] => [
          compilePattern(pattern),
          asSchema(schema),
          part,
        ],
      ),
    );
    this.tupleLength = Math.max(0, ...parts.map((part) => asList(part.prefixItems ?? part.items).length));
    this.acceptedTypes = new Set(JSON_TYPES.filter((type) => parts.every((part) => allowsType(part, type))));
    this.acceptedLiterals = parts.flatMap((part) =>
      part.const !== undefined ? [[part.const]] : part.enum ? [asList(part.enum)] : [],
    );
  }

  /** Compares only the type of `value`, and a primitive with `const` and `enum`. */
  accepts(value: unknown): boolean {
    const type = getJsonType(value);
    if (!this.acceptedTypes.has(type)) return false;
    if (this.acceptedLiterals.length === 0) return true;
    const isContainer = type === 'array' || type === 'object';
    return this.acceptedLiterals.every((literals) =>
      isContainer
        ? literals.some((literal) => getJsonType(literal) === type)
        : literals.includes(value as Json),
    );
  }

  /** False if a field of `value`, such as a discriminator, differs from its `const` or `enum`. */
  matchesLiterals(value: unknown): boolean {
    return (
      !isObject(value) ||
      Object.keys(value).every(
        (key) =>
          value[key] === null ||
          !this.keys.has(key) ||
          this.getPropertyVariants(key).some(
            (field) => field.acceptedLiterals.length === 0 || field.accepts(value[key]),
          ),
      )
    );
  }

  /** An object that declares no key is free-form, unless `isEmptyObjectClosed`. */
  allowsKey(key: string, isEmptyObjectClosed: boolean): boolean {
    if (this.keys.has(key) || this.patterns.some(([pattern]) => pattern.test(key))) return true;
    const rules = this.parts.flatMap((part) => CHILD_KEYWORDS.flatMap((keyword) => part[keyword] ?? []));
    if (rules.length > 0) return !rules.includes(false);
    if (this.parts.some((part) => part.propertyNames)) return true;
    if (this.patterns.length > 0) return false;
    return !this.parts.some(
      (part) => isObject(part.properties) && (isEmptyObjectClosed || Object.keys(part.properties).length > 0),
    );
  }

  getPropertyVariants(key: string): Variant[] {
    // Undeclared keys come from the model, so they are never cache keys.
    const isDeclared = this.keys.has(key);
    const cached = isDeclared && this.children.get(key);
    if (cached) return cached;
    const matches = this.patterns.filter(([pattern]) => pattern.test(key));
    const expand = (): Variant[] =>
      expandSchemas(
        this.parts.flatMap((part) => {
          const properties = asSchema(part.properties);
          const schemas = matches.flatMap(([, schema, owner]) => (owner === part ? [schema] : []));
          if (Object.hasOwn(properties, key)) schemas.push(asSchema(properties[key]));
          return schemas.length > 0 || !isObject(part.additionalProperties)
            ? schemas
            : [asSchema(part.additionalProperties)];
        }),
        this.root,
      );
    if (!isDeclared && matches.length > 0) return expand();
    return this.children.getOrInsertComputed(isDeclared ? key : undefined, expand);
  }

  getItemVariants(index: number): Variant[] {
    return this.children.getOrInsertComputed(Math.min(index, this.tupleLength), () =>
      expandSchemas(
        this.parts.flatMap((part) => {
          const rest = Array.isArray(part.items) ? part.additionalItems : part.items;
          const schema = asList(part.prefixItems ?? part.items)[index] ?? rest;
          return isObject(schema) ? [asSchema(schema)] : [];
        }),
        this.root,
      ),
    );
  }
}

/** Returns all `variants` if none satisfies `predicate`. */
export function narrowVariants(variants: Variant[], predicate: (variant: Variant) => boolean): Variant[] {
  const matches = variants.filter(predicate);
  return matches.length > 0 ? matches : variants;
}

const variantsByRoot = new WeakMap<JsonObject, Map<JsonObject | undefined, Variant[]>>();

/** Returns the alternatives of a value that must match all of `schemas`. */
export function expandSchemas(schemas: JsonObject[], root: JsonObject): Variant[] {
  const expand = (): Variant[] =>
    combineAlternatives(schemas.map((schema) => listAlternatives(schema, root, []))).map(
      (parts) => new Variant([...new Set(parts)], root),
    );
  if (schemas.length > 1) return expand();
  // Shared by every path to the schema, so that a recursive union does not multiply with depth.
  return variantsByRoot.getOrInsertComputed(root, () => new Map()).getOrInsertComputed(schemas[0], expand);
}

const MAX_ALTERNATIVES = 1_000;

function listAlternatives(schema: JsonObject, root: JsonObject, ancestors: JsonObject[]): JsonObject[][] {
  if (ancestors.includes(schema)) return [];
  const expand = (child: unknown): JsonObject[][] =>
    listAlternatives(asSchema(child), root, [...ancestors, schema]);
  return combineAlternatives([
    [[schema]],
    ...(typeof schema.$ref === 'string' ? [expand(resolveReference(schema.$ref, root))] : []),
    ...asList(schema.allOf).map(expand),
    ...[schema.anyOf, schema.oneOf].filter(Array.isArray).map((branches) => branches.flatMap(expand)),
  ]);
}

/** The Cartesian product. If it is too large, the value counts as unconstrained, and only validation applies. */
function combineAlternatives(factors: JsonObject[][][]): JsonObject[][] {
  let product: JsonObject[][] = [[]];
  for (const factor of factors) {
    if (product.length > 1 && product.length * factor.length > MAX_ALTERNATIVES) return [[]];
    product = product.flatMap((parts) => factor.map((others) => [...parts, ...others]));
  }
  return product;
}

/** Includes the keys of conditional subschemas, whichever condition holds. */
function listDeclaredKeys(schema: JsonObject): string[] {
  const dependents = Object.values(asSchema(schema.dependentSchemas ?? schema.dependencies));
  const conditionals = [schema.if, schema.then, schema.else, ...dependents].filter(isObject).map(asSchema);
  const nested = conditionals.flatMap((each) => [
    each,
    ...[each.allOf, each.anyOf, each.oneOf].flatMap(asList).map(asSchema),
  ]);
  return [
    ...Object.keys(asSchema(schema.properties)),
    ...asList(schema.required).map(String),
    ...nested.flatMap(listDeclaredKeys),
  ];
}

function allowsType(schema: JsonObject, type: string): boolean {
  if (schema.type === undefined || (type === 'null' && schema.nullable === true)) return true;
  return getTypes(schema).some((name) => type === (name === 'integer' ? 'number' : name));
}

function getJsonType(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}
