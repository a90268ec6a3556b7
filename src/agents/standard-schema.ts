import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import type { JsonObject } from '../core/json';

/** Any Standard Schema. One that a model reads, a tool's `input` or an agent's `output`, must give JSON Schema. */
export type Schema<Output = unknown, Input = unknown> = StandardSchemaV1<Input, Output>;
export type InferInput<Type extends Schema> = StandardSchemaV1.InferInput<Type>;
export type InferOutput<Type extends Schema> = StandardSchemaV1.InferOutput<Type>;
export type Issue = StandardSchemaV1.Issue;
export type Validation<Output = unknown> = StandardSchemaV1.Result<Output>;

/** Returns the keywords to add to the JSON Schema of a Valibot union. */
type UnionAnnotator = (members: Schema[]) => JsonObject;

interface ValibotNode {
  valibotSchema: { type: string; options: Schema[] };
  jsonSchema: JsonObject;
}

export function isSchema(value: unknown): value is Schema {
  return typeof (value as Partial<Schema> | null | undefined)?.['~standard']?.validate === 'function';
}

export function isZodSchema(schema: Schema): schema is z.ZodType {
  return '_zod' in schema;
}

export function hasJsonSchema(schema: Schema): boolean {
  return isZodSchema(schema) || 'jsonSchema' in schema['~standard'];
}

/** Runs the validation of the schema's own library, with its refinements and transforms. */
export async function validateValue<Output>(
  schema: Schema<Output>,
  value: unknown,
): Promise<Validation<Output>> {
  if (!isZodSchema(schema)) return schema['~standard'].validate(value);
  // zod's `~standard.validate` tries a synchronous parse first, which runs an asynchronous refinement twice.
  const { data, error } = await z.safeParseAsync(schema, value);
  return error ? { issues: error.issues } : { value: data as Output };
}

/** Returns the JSON Schema of the input of `schema`, uncached. Throws for types that JSON lacks, such as dates. */
export function convertSchema(schema: Schema, annotateUnion?: UnionAnnotator): JsonObject {
  const { vendor, jsonSchema } = (schema as Schema & StandardJSONSchemaV1)['~standard'];
  const { $schema, ...json } = isZodSchema(schema)
    ? z.toJSONSchema(schema, { io: 'input' })
    : jsonSchema.input({ target: 'draft-2020-12', libraryOptions: getLibraryOptions(vendor, annotateUnion) });
  return JSON.parse(JSON.stringify(json)) as JsonObject;
}

/** A refinement has no JSON Schema form, so it is omitted there. It still runs in validation. */
function getLibraryOptions(
  vendor: string,
  annotateUnion?: UnionAnnotator,
): Record<string, unknown> | undefined {
  if (vendor === 'arktype') return { fallback: { predicate: ({ base }: { base: JsonObject }) => base } };
  if (vendor !== 'valibot') return undefined;
  return {
    overrideAction: ({ jsonSchema }: ValibotNode) => jsonSchema,
    overrideSchema({ valibotSchema: { type, options }, jsonSchema }: ValibotNode) {
      // Valibot gives `looseObject` the same JSON Schema as `object`.
      if (type === 'loose_object') return { ...jsonSchema, additionalProperties: true };
      const isUnion = type === 'union' || type === 'variant';
      return annotateUnion && isUnion ? { ...jsonSchema, ...annotateUnion(options) } : undefined;
    },
  };
}
