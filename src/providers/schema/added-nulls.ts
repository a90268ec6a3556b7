import { isRawJson } from '../../core/exact-json';
import { isObject, type Json, type JsonObject } from '../../core/json';
import { acceptsNull, expandAlternatives, asList, asSchema, getTypes } from './nodes';

/**
 * Undoes strict mode's "optional becomes nullable": removes each null field that the original
 * `jsonSchema` lets be absent but not null. Pure, and harmless on the answer of any model.
 */
export function dropAddedNulls(value: unknown, jsonSchema: JsonObject): unknown {
  return dropNulls(value, [jsonSchema], jsonSchema);
}

function dropNulls(value: unknown, schemas: JsonObject[], root: JsonObject): unknown {
  if (typeof value !== 'object' || value === null || isRawJson(value)) return value;
  const options = schemas.flatMap((schema) => expandAlternatives(schema, root));

  if (Array.isArray(value)) {
    const lists = options.filter((option) => getTypes(option).includes('array'));
    return value.map((item, index) => {
      const itemSchemas = lists.map((list) => asSchema(asList(list.prefixItems)[index] ?? list.items));
      return dropNulls(item, itemSchemas, root);
    });
  }

  const shape = isObject(value) && selectUnionMember(value, options, root);
  if (!shape) return value;
  const fields = asSchema(shape.properties);
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, field]: [string, unknown]) => {
      if (!Object.hasOwn(fields, name)) return [[name, field]];
      const schema = asSchema(fields[name]);
      const added = field === null && !asList(shape.required).includes(name) && !acceptsNull(schema, root);
      return added ? [] : [[name, dropNulls(field, [schema], root)]];
    }),
  );
}

/** In strict mode a value has exactly the fields of the union member that it was written for. */
function selectUnionMember(
  value: Record<string, unknown>,
  options: JsonObject[],
  root: JsonObject,
): JsonObject | undefined {
  const shapes = options.filter((option) => option.properties);
  if (shapes.length <= 1) return shapes[0];
  const possible = shapes.filter((shape) => couldMatch(value, shape, root));
  const names = Object.keys(value);
  const exact = possible.find((shape) => {
    const fields = Object.keys(asSchema(shape.properties));
    return fields.length === names.length && names.every((name) => fields.includes(name));
  });
  return exact ?? possible[0];
}

function couldMatch(value: Record<string, unknown>, shape: JsonObject, root: JsonObject): boolean {
  return Object.entries(asSchema(shape.properties)).every(([name, field]) => {
    const fieldValue = value[name] as Json | undefined;
    const schema = asSchema(field);
    if (fieldValue === undefined || fieldValue === null) {
      return !asList(shape.required).includes(name) || (fieldValue === null && acceptsNull(schema, root));
    }
    if (schema.const !== undefined) return schema.const === fieldValue;
    return schema.enum === undefined || asList(schema.enum).includes(fieldValue);
  });
}
