import type { z } from 'zod';

export type JsonSchema = z.core.JSONSchema.BaseSchema;

export interface Field {
  /** Such as `lines[].quantity`. */
  path: string;
  name: string;
  description: string | undefined;
  /** Every schema that its value may match, with references, unions and arrays expanded. */
  variants: JsonSchema[];
}

interface SchemaVariant {
  schema: JsonSchema;
  /** `[]` for each array around it. */
  suffix: string;
}

/** Every property of a JSON Schema, at any depth. A shared or recursive definition is listed once. */
export function listFields(root: JsonSchema): Field[] {
  const visited = new Set<JsonSchema>();

  function* walkFields(variants: SchemaVariant[], parentPath: string): Generator<Field> {
    for (const { schema, suffix } of variants) {
      if (visited.has(schema)) continue;
      visited.add(schema);
      for (const [name, property] of Object.entries(schema.properties ?? {})) {
        const path = parentPath ? `${parentPath}${suffix}.${name}` : name;
        const inner = [...expandSchema(property, root)];
        const schemas = inner.map((shape) => shape.schema);
        yield {
          path,
          name,
          description: schemas.find((each) => each.description)?.description,
          variants: schemas,
        };
        yield* walkFields(inner, path);
      }
    }
  }

  return [...walkFields([...expandSchema(root, root)], '')];
}

function* expandSchema(
  schema: JsonSchema | boolean | undefined,
  root: JsonSchema,
  suffix = '',
  seen = new Set<JsonSchema>(),
): Generator<SchemaVariant> {
  if (typeof schema !== 'object' || seen.has(schema)) return;
  seen.add(schema);
  yield { schema, suffix };

  const target = schema.$ref === '#' ? root : root.$defs?.[schema.$ref?.replace('#/$defs/', '') ?? ''];
  for (const branch of [target, schema.anyOf, schema.oneOf, schema.allOf].flat()) {
    yield* expandSchema(branch, root, suffix, seen);
  }
  for (const item of [schema.items, schema.prefixItems].flat()) {
    yield* expandSchema(item, root, `${suffix}[]`, seen);
  }
}
