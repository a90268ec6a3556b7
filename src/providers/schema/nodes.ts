import { isObject, type Json, type JsonObject } from '../../core/json';

/** `true`, and anything else that is not an object, constrains nothing. */
export function asSchema(value: unknown): JsonObject {
  return isObject(value) ? (value as JsonObject) : {};
}

export function asList(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function getTypes(schema: JsonObject): Json[] {
  return typeof schema.type === 'string' ? [schema.type] : asList(schema.type);
}

export function getBranches(schema: JsonObject): JsonObject[] {
  return asList(schema.anyOf ?? schema.oneOf).map(asSchema);
}

export function mapValues(
  map: Json | undefined,
  transform: (value: JsonObject, key: string) => Json,
): JsonObject {
  return Object.fromEntries(
    Object.entries(asSchema(map)).map(([key, value]) => [key, transform(asSchema(value), key)]),
  );
}

/** Resolves `reference` within `root`. Undefined if it is external or has no target. */
export function resolveReference(reference: string, root: JsonObject): JsonObject | undefined {
  const [start, ...path] = reference.split('/');
  let node: unknown = start === '#' ? root : undefined;
  for (const segment of path) {
    const key = segment.replaceAll('~1', '/').replaceAll('~0', '~');
    node = typeof node === 'object' && node !== null ? (node as JsonObject)[key] : undefined;
  }
  return isObject(node) ? (node as JsonObject) : undefined;
}

/** Returns the plain schemas that a value may match, with references, unions and intersections expanded. */
export function expandAlternatives(
  schema: JsonObject,
  root: JsonObject,
  ancestors: JsonObject[] = [],
): JsonObject[] {
  if (ancestors.includes(schema)) return [];
  const inner =
    typeof schema.$ref === 'string' ? [resolveReference(schema.$ref, root) ?? {}] : getBranches(schema);
  if (inner.length > 0)
    return inner.flatMap((each) => expandAlternatives(each, root, [...ancestors, schema]));
  const merged = mergeAllOf(schema);
  return merged && merged !== schema ? expandAlternatives(merged, root, [...ancestors, schema]) : [schema];
}

/** One schema for an `allOf`, if it has a single member or only objects with distinct fields. */
export function mergeAllOf(schema: JsonObject): JsonObject | undefined {
  if (schema.allOf === undefined) return schema;
  const { allOf, ...rest } = schema;
  const members = asList(allOf).map((member) => mergeAllOf(asSchema(member)) ?? {});
  if (members.length === 1 && !rest.properties) return { ...members[0], ...rest };
  if (!members.every((member) => member.type === 'object' && member.properties)) return undefined;

  const fields = [rest, ...members].flatMap((member) => Object.entries(asSchema(member.properties)));
  const properties = Object.fromEntries(fields);
  if (Object.keys(properties).length < fields.length) return undefined;
  const required = [rest, ...members].flatMap((member) => asList(member.required));
  return { ...rest, type: 'object', properties, required };
}

export function acceptsNull(schema: JsonObject, root: JsonObject): boolean {
  return expandAlternatives(schema, root).some((option) => {
    if (option.const !== undefined) return option.const === null;
    if (option.enum !== undefined) return asList(option.enum).includes(null);
    return option.type === undefined || getTypes(option).includes('null');
  });
}
