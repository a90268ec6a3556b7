import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import { types } from 'node:util';
import { jsonSchema } from '../agents/json-schema';
import { hasJsonSchema, isSchema, type Issue, type Schema, type Validation } from '../agents/standard-schema';
import { type AiSdk, loadAiSdk } from './sdk';

const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';

/** Converts any schema that an AI SDK tool accepts. A lazy schema is evaluated at its first use. */
export function adaptSchema(source: AiSdk.FlexibleSchema): Schema {
  if (isSchema(source) && hasJsonSchema(source)) return source;
  let resolved: ReturnType<typeof resolveSchema> | undefined;
  const getStandard = (): NonNullable<typeof resolved> => (resolved ??= resolveSchema(source));
  const schema: Schema & StandardJSONSchemaV1 = {
    '~standard': {
      version: 1,
      vendor: 'ai-sdk',
      validate: (value) => getStandard().validate(value),
      jsonSchema: {
        input: (options) => getStandard().jsonSchema.input(options),
        output: (options) => getStandard().jsonSchema.output(options),
      },
    },
  };
  return schema;
}

function resolveSchema(source: AiSdk.FlexibleSchema): (Schema & StandardJSONSchemaV1)['~standard'] {
  const { jsonSchema: definition, validate } = loadAiSdk("This tool's schema").asSchema(source);
  if ('then' in definition) {
    if (types.isPromise(definition)) definition.catch(() => undefined);
    throw new Error('Its JSON Schema is a promise. Await it before calling jsonSchema().');
  }
  // The AI SDK does not validate a JSON Schema without a `validate` function. Perdure does.
  const standard = jsonSchema<unknown>({ $schema: DRAFT_7, ...definition })['~standard'];
  if (!validate) return standard;
  return {
    ...standard,
    async validate(value): Promise<Validation> {
      const result = await validate(value);
      return result.success ? { value: result.value } : { issues: getIssues(result.error) };
    },
  };
}

function getIssues(error: Error & { issues?: unknown }): Issue[] {
  return Array.isArray(error.issues) ? (error.issues as Issue[]) : [{ message: error.message }];
}
