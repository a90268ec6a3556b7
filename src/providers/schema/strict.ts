import type { Json, JsonObject } from '../../core/json';
import type { Dialect } from './dialects';
import {
  acceptsNull,
  asList,
  asSchema,
  getBranches,
  resolveReference,
  mapValues,
  mergeAllOf,
  getTypes,
} from './nodes';

type StrictResult = { schema: JsonObject; optionals: number; unions: number } | { unsupportedReason: string };

/** Keywords that are rebuilt below, or that do not constrain the value. */
const HANDLED_KEYWORDS = new Set([
  ...['type', 'enum', 'const', 'anyOf', 'oneOf', '$ref', 'description'],
  ...['properties', 'required', 'additionalProperties', 'items'],
  ...['$defs', 'definitions', '$schema', '$id', 'id', '$comment'],
]);

/**
 * Rewrites a schema for a vendor's strict mode. Constraints that the vendor rejects move into
 * descriptions, so the value must still be validated against the original.
 */
export function toStrict(schema: JsonObject, dialect: Dialect): StrictResult {
  try {
    return new StrictSchemaRewriter(schema, dialect).rewriteRoot();
  } catch (error) {
    if (error instanceof UnsupportedSchemaError) return { unsupportedReason: error.message };
    throw error;
  }
}

class UnsupportedSchemaError extends Error {
  constructor(path: readonly string[], reason: string) {
    super(`${path.length > 0 ? `"${path.join('.')}"` : 'it'} ${reason}`);
  }
}

class StrictSchemaRewriter {
  private readonly count = { optionals: 0, unions: 0, properties: 0, enumValues: 0 };
  private readonly definitions: JsonObject = {};
  private readonly names = new Map<JsonObject, string>();
  private readonly inProgress = new Set<JsonObject>();

  constructor(
    private readonly root: JsonObject,
    private readonly dialect: Dialect,
  ) {}

  rewriteRoot(): StrictResult {
    this.inProgress.add(this.root);
    const schema = this.rewrite(this.root, []);
    if (this.names.size > 0) schema.$defs = this.definitions;
    const { perSchema } = this.dialect;
    if (this.count.properties > perSchema.properties)
      throw new UnsupportedSchemaError([], 'has too many fields');
    if (this.count.enumValues > perSchema.enumValues)
      throw new UnsupportedSchemaError([], 'has too many enum values');
    return { schema, optionals: this.count.optionals, unions: this.count.unions };
  }

  private rewrite(original: JsonObject, path: string[]): JsonObject {
    const source = mergeAllOf(original);
    if (!source) throw new UnsupportedSchemaError(path, 'is an intersection');
    if (path.length > this.dialect.perSchema.depth)
      throw new UnsupportedSchemaError(path, 'is nested too deeply');

    const node = this.rewriteStructure(source, path);
    const notes: string[] = [];
    for (const [keyword, value] of Object.entries(source)) {
      if (HANDLED_KEYWORDS.has(keyword) || value === undefined || isSafeIntegerBound(value)) continue;
      // zod also emits a long `pattern` for each format, which `format` makes redundant.
      if (keyword === 'pattern' && this.dialect.supportsKeyword('format', source.format ?? null)) continue;
      if (node.type !== undefined && this.dialect.supportsKeyword(keyword, value)) node[keyword] = value;
      else notes.push(`${keyword}: ${JSON.stringify(value)}`);
    }
    const originalDescription = typeof source.description === 'string' ? source.description : '';
    const description =
      notes.length > 0 ? `${originalDescription} (${notes.join(', ')})`.trim() : originalDescription;
    if (!description) return node;
    // OpenAI allows no sibling keywords of `$ref`.
    const needsWrapper = node.$ref !== undefined && this.dialect.requiresEveryField;
    return { ...(needsWrapper ? { anyOf: [node] } : node), description };
  }

  private rewriteStructure(source: JsonObject, path: string[]): JsonObject {
    if (typeof source.$ref === 'string') return { $ref: this.rewriteReference(source.$ref, path) };

    const branches = getBranches(source);
    if (branches.length > 0) {
      if (source.properties) throw new UnsupportedSchemaError(path, 'mixes fields with a union');
      this.count.unions++;
      return { anyOf: branches.map((branch) => this.rewrite(branch, path)) };
    }

    const literals = source.const === undefined ? asList(source.enum) : [source.const];
    const types = source.type === undefined ? [...new Set(literals.map(getLiteralType))] : getTypes(source);
    if (types.length === 0) throw new UnsupportedSchemaError(path, 'has no type');
    if (literals.some((literal) => getLiteralType(literal) === 'object')) {
      throw new UnsupportedSchemaError(path, 'has an object or a list as a fixed value');
    }
    if (types.length > 1) this.count.unions++;
    this.count.enumValues += literals.length;
    return {
      type: types.length === 1 ? types[0] : types,
      ...(literals.length > 0 && { enum: literals }),
      ...(types.includes('object') && this.rewriteFields(source, path)),
      ...(types.includes('array') && { items: this.rewrite(getItemSchema(source), [...path, '[]']) }),
    };
  }

  private rewriteFields(source: JsonObject, path: string[]): JsonObject {
    const names = Object.keys(asSchema(source.properties));
    const extra = source.additionalProperties;
    const takesTypedExtras = Object.keys(asSchema(extra)).length > 0 || source.patternProperties;
    // With `additionalProperties: false`, an object without named fields could only be empty.
    const isOpen = names.length === 0 && extra !== false && (extra !== undefined || !source.properties);
    if (takesTypedExtras || isOpen) throw new UnsupportedSchemaError(path, 'is a record with free keys');

    const { requiresEveryField } = this.dialect;
    const required = names.filter((name) => asList(source.required).includes(name));
    this.count.properties += names.length;
    this.count.optionals += names.length - required.length;
    const properties = mapValues(source.properties, (field, name) => {
      const node = this.rewrite(field, [...path, name]);
      const needsNull = requiresEveryField && !required.includes(name) && !acceptsNull(field, this.root);
      return needsNull ? makeNullable(node) : node;
    });
    return { properties, required: requiresEveryField ? names : required, additionalProperties: false };
  }

  private rewriteReference(reference: string, path: string[]): string {
    const target = resolveReference(reference, this.root);
    if (!target) throw new UnsupportedSchemaError(path, `refers to ${reference}, which is not in the schema`);
    if (this.inProgress.has(target) && !this.dialect.allowsRecursion)
      throw new UnsupportedSchemaError(path, 'is recursive');
    if (target === this.root) return '#';

    let name = this.names.get(target);
    if (name === undefined) {
      name = `${reference.replace(/^.*\/|\W/g, '')}_${this.names.size}`;
      this.names.set(target, name);
      this.inProgress.add(target);
      this.definitions[name] = this.rewrite(target, path);
      this.inProgress.delete(target);
    }
    return `#/$defs/${name}`;
  }
}

function makeNullable({ description, ...node }: JsonObject): JsonObject {
  const branches = node.anyOf ? asList(node.anyOf) : [node];
  return { anyOf: [...branches, { type: 'null' }], ...(description !== undefined && { description }) };
}

/** A tuple becomes a list of any of its members. Their order is described, as `prefixItems`. */
function getItemSchema(source: JsonObject): JsonObject {
  const members = [...asList(source.prefixItems), ...[source.items || []].flat()];
  const distinct = [...new Map(members.map((member) => [JSON.stringify(member), member])).values()];
  return distinct.length > 1 ? { anyOf: distinct } : asSchema(distinct[0]);
}

function getLiteralType(value: Json): string {
  return value === null ? 'null' : typeof value;
}

/** zod adds these bounds to every integer, so they carry no information. */
function isSafeIntegerBound(value: Json): boolean {
  return value === Number.MAX_SAFE_INTEGER || value === Number.MIN_SAFE_INTEGER;
}
