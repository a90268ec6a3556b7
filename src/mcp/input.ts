import { jsonSchema } from '../agents/json-schema';
import { getInputJsonSchema, type SchemaWithPrompt } from '../agents/schema';
import type { JsonObject } from '../core/json';
import { asList, asSchema } from '../providers/schema/nodes';
import type { Definition } from './session';

const inputSchemaCache = new WeakMap<Definition, SchemaWithPrompt>();

/** Throws if the `inputSchema` of `definition` is invalid. */
export function compileInputSchema(definition: Definition): SchemaWithPrompt {
  return inputSchemaCache.getOrInsertComputed(definition, () => {
    const schema: SchemaWithPrompt = jsonSchema(definition.inputSchema);
    schema.promptSchema = flattenRootUnion(getInputJsonSchema(schema));
    return schema;
  });
}

/** Providers reject a union at the root, so its fields are merged and its constraint moves to the description. */
function flattenRootUnion({ anyOf, oneOf, allOf, not, ...schema }: JsonObject): JsonObject {
  if (!(anyOf ?? oneOf ?? allOf ?? not)) return schema;
  const branches = [anyOf, oneOf, allOf].flatMap((list) => asList(list)).map(asSchema);
  const variants = new Map<string, Map<string, JsonObject>>();
  for (const branch of branches) {
    for (const [name, field] of Object.entries(asSchema(branch.properties))) {
      variants.getOrInsert(name, new Map()).set(JSON.stringify(field), asSchema(field));
    }
  }
  const fields = [...variants].map(([name, seen]): [string, JsonObject] => {
    const all = [...seen.values()];
    return [name, all.length === 1 ? (all[0] as JsonObject) : { anyOf: all }];
  });
  const rule = `The arguments must also match ${JSON.stringify({ anyOf, oneOf, allOf, not })}`;
  return {
    additionalProperties: true,
    ...schema,
    properties: { ...Object.fromEntries(fields), ...asSchema(schema.properties) },
    description: typeof schema.description === 'string' ? `${schema.description}\n${rule}` : rule,
  };
}
