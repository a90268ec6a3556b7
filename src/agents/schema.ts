import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { PerdureError } from '../core/errors';
import { isObject, type JsonObject } from '../core/json';
import { truncateText } from '../core/text';
import {
  convertSchema,
  isZodSchema,
  validateValue,
  type Issue,
  type Schema,
  type Validation,
} from './standard-schema';

/** The number of issues that one error message lists. */
export const MAX_ISSUES = 10;

/** `promptSchema` is offered to the model instead of the schema's own JSON Schema. */
export type SchemaWithPrompt = Schema & { promptSchema?: JsonObject };

const jsonSchemaCache = new WeakMap<Schema, JsonObject>();

/** Returns the JSON Schema of the input of `schema`. Throws for types that JSON lacks, such as dates. */
export function getInputJsonSchema(schema: Schema): JsonObject {
  return jsonSchemaCache.getOrInsertComputed(schema, convertSchema);
}

/** Returns the JSON Schema that the model reads. */
export function toJsonSchema(schema: SchemaWithPrompt): JsonObject {
  return schema.promptSchema ?? getInputJsonSchema(schema);
}

const answerSchemaCache = new WeakMap<Schema, Schema>();

/** Providers accept only an object at the root, so any other `output` is wrapped as `{ value }`. */
export function getAnswerSchema(output: Schema): Schema {
  if (toJsonSchema(output).type === 'object') return output;
  return answerSchemaCache.getOrInsertComputed(output, () =>
    isZodSchema(output) ? z.object({ value: output }).transform(({ value }) => value) : wrapSchema(output),
  );
}

function wrapSchema(output: Schema): Schema & StandardJSONSchemaV1 {
  const validate = async (wrapper: unknown): Promise<Validation> => {
    if (!isObject(wrapper) || !('value' in wrapper))
      return { issues: [{ path: ['value'], message: 'Required' }] };
    const result = await validateValue(output, wrapper.value);
    if (!result.issues) return result;
    return {
      issues: Array.from(result.issues, ({ message, path = [] }) => ({ message, path: ['value', ...path] })),
    };
  };
  const { vendor, jsonSchema: inner } = (output as Schema & StandardJSONSchemaV1)['~standard'];
  const jsonSchema: StandardJSONSchemaV1.Converter = {
    input: (options) => wrapJsonSchema(inner.input(options)),
    output: (options) => inner.output(options),
  };
  return { '~standard': { version: 1, vendor, validate, jsonSchema } };
}

function wrapJsonSchema(jsonSchema: object): JsonObject {
  let isRootReferenced = false;
  const rebaseReference = (key: string, node: unknown): unknown => {
    if (key !== '$ref' || typeof node !== 'string' || !/^#($|\/(?!\$defs\/|definitions\/))/.test(node))
      return node;
    isRootReferenced = true;
    return `#/$defs/perdure_answer${node.slice(1)}`;
  };
  const { $schema, $defs, definitions, $id, ...answer } = JSON.parse(
    JSON.stringify(jsonSchema, rebaseReference),
  ) as JsonObject;
  return {
    type: 'object',
    properties: { value: answer },
    required: ['value'],
    $defs: isRootReferenced ? { ...($defs as JsonObject), perdure_answer: answer } : $defs,
    definitions,
  };
}

export function describeIssues({ issues }: { issues: readonly Issue[] }): string {
  const lines = [...issues]
    .slice(0, MAX_ISSUES)
    .map((issue) => `${formatPath(issue) || '(root)'}: ${describeIssue(issue)}`);
  return truncateText(lines.join('; '), 1_500);
}

function formatPath({ path = [] }: Issue): string {
  return z.core.toDotPath(
    Array.from(path, (segment) => (typeof segment === 'object' ? segment.key : segment)),
  );
}

/** zod's message for a union names no alternative, so the issues of each alternative are appended. */
function describeIssue(issue: Issue & { errors?: Issue[][] }, depth = 0): string {
  if (issue.message !== 'Invalid input' || !issue.errors?.length || depth > 2) return issue.message;
  const alternatives = issue.errors.slice(0, MAX_ISSUES).map((issues) =>
    issues
      .slice(0, 3)
      .map((each) =>
        [formatPath(each), describeIssue(each, depth + 1).replace(/^Invalid input: /, '')]
          .filter(Boolean)
          .join(': '),
      )
      .join(', '),
  );
  return `Invalid input: it must match one alternative: (${[...new Set(alternatives)].join(') or (')})`;
}

export function findSettingsProblem(
  subject: string,
  schema: z.ZodType,
  settings: unknown,
): string | undefined {
  const { error } = schema.safeParse(settings);
  return error && `Fix ${subject}: ${describeIssues(error).replaceAll('(root): ', '')}`;
}

export function checkSettings(subject: string, schema: z.ZodType, settings: unknown): void {
  const problem = findSettingsProblem(subject, schema, settings);
  if (problem) throw new PerdureError('invalid_settings', problem);
}
