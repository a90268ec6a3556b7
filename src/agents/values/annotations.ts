// JSON Schema does not show where a library converts a value or how it selects the member of a union, so the
// argument pipeline reads a copy with extra keywords.
import { z } from 'zod';
import type { JsonObject } from '../../core/json';
import { getInputJsonSchema } from '../schema';
import { convertSchema, isZodSchema, type Schema } from '../standard-schema';

export interface Annotations {
  /** `z.coerce`. */
  'x-perdure-coerce'?: boolean;
  /** `.catch()`. */
  'x-perdure-catch'?: boolean;
  /** `z.preprocess`: the index of its function in `subschemas`. */
  'x-perdure-preprocess'?: number;
  /** A union: the index of each member in `subschemas`. */
  'x-perdure-members'?: number[];
}

export interface AnnotatedSchema {
  /** The JSON Schema of the input, with `Annotations` on its nodes. */
  jsonSchema: JsonObject;
  subschemas: Schema[];
  /** The library removes the keys that its matching object schema does not declare. */
  stripsKeys: boolean;
}

const KEY_STRIPPING_VENDORS = ['zod', 'valibot'];

const annotatedSchemas = new WeakMap<Schema, AnnotatedSchema>();

export function getAnnotatedSchema(schema: Schema): AnnotatedSchema {
  return annotatedSchemas.getOrInsertComputed(schema, annotateSchema);
}

function annotateSchema(schema: Schema): AnnotatedSchema {
  const subschemas: Schema[] = [];
  const addSubschema = (subschema: Schema): number => subschemas.push(subschema) - 1;
  const stripsKeys = KEY_STRIPPING_VENDORS.includes(schema['~standard'].vendor);
  if (!stripsKeys) return { jsonSchema: getInputJsonSchema(schema), subschemas, stripsKeys };
  const jsonSchema = isZodSchema(schema)
    ? annotateZodSchema(schema, addSubschema)
    : convertSchema(schema, (members) => ({ 'x-perdure-members': members.map(addSubschema) }));
  return { jsonSchema, subschemas, stripsKeys };
}

function annotateZodSchema(schema: z.ZodType, addSubschema: (subschema: Schema) => number): JsonObject {
  return z.toJSONSchema(schema, {
    io: 'input',
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      const annotations = jsonSchema as Annotations;
      if ('coerce' in def && def.coerce) annotations['x-perdure-coerce'] = true;
      if (def.type === 'catch') annotations['x-perdure-catch'] = true;
      if (def.type === 'union') annotations['x-perdure-members'] = def.options.map(addSubschema);
      if (def.type === 'pipe' && def.in._zod.def.type === 'transform') {
        annotations['x-perdure-preprocess'] = addSubschema(def.in);
        // The user's function reads the value before any coercion.
        annotations['x-perdure-coerce'] = false;
      }
    },
  }) as JsonObject;
}
