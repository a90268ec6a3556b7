import { isObject, type JsonObject } from '../../core/json';
import { asList, asSchema, getTypes } from './nodes';

/** Returns the reason why every vendor would reject `schema` as a tool input or an output, strict or not. */
export function findRootProblem(schema: JsonObject): string | undefined {
  if (schema.anyOf ?? schema.oneOf ?? schema.allOf) return 'its root is a union or an intersection';
  return schema.type === 'object' ? undefined : 'its root is not an object';
}

/** Returns `schema` with `properties` and `items`, which OpenAI requires even outside strict mode. */
export function toLenient(schema: JsonObject): JsonObject {
  const { $schema, ...rest } = addMissingItems(schema);
  return { ...rest, properties: rest.properties ?? {} };
}

function addMissingItems(schema: JsonObject): JsonObject {
  const visit = <Value>(value: Value): Value | JsonObject =>
    isObject(value) ? addMissingItems(asSchema(value)) : value;
  const copy = { ...schema };
  for (const keyword of ['properties', '$defs', 'definitions']) {
    if (!isObject(copy[keyword])) continue;
    const entries = Object.entries(asSchema(copy[keyword]));
    copy[keyword] = Object.fromEntries(entries.map(([name, child]) => [name, visit(child)]));
  }
  for (const keyword of ['anyOf', 'oneOf', 'allOf', 'prefixItems']) {
    if (Array.isArray(copy[keyword])) copy[keyword] = asList(copy[keyword]).map(visit);
  }
  for (const keyword of ['items', 'additionalProperties']) {
    if (copy[keyword] !== undefined) copy[keyword] = visit(copy[keyword]);
  }
  if (getTypes(copy).includes('array') && !copy.items) copy.items = {};
  return copy;
}
