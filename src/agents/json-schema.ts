import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import type { ErrorObject, ValidateFunction } from 'ajv';
import { PerdureError } from '../core/errors';
import { isObject, type JsonObject } from '../core/json';
import type { Issue, Schema } from './standard-schema';

/**
 * Makes a plain JSON Schema (draft 7, 2019-09 or 2020-12) usable as `input`, `output` or `context`.
 * `Value` is the type of what it accepts. Validation does not apply `default`.
 */
export function jsonSchema<Value = JsonObject>(
  definition: object,
): Schema<Value, Value> & StandardJSONSchemaV1<Value> {
  if (!isObject(definition))
    throw new PerdureError('invalid_settings', "jsonSchema takes an object, such as { type: 'object' }.");
  let compiled: ValidateFunction | undefined;
  const getValidator = (): ValidateFunction => (compiled ??= compileValidator(definition));
  // Compiles first, so that the check of an agent reports an invalid `definition`.
  const getDefinition = (): Record<string, unknown> => (getValidator(), definition);
  return {
    '~standard': {
      version: 1,
      vendor: 'perdure',
      validate(value) {
        const validate = getValidator();
        return validate(value) ? { value: value as Value } : { issues: validate.errors!.map(toIssue) };
      },
      jsonSchema: { input: getDefinition, output: getDefinition },
    },
  };
}

/** Ajv retains what it compiles and identifies schemas by `$id`, so each schema has its own instance. */
function compileValidator({ $async, ...definition }: Record<string, unknown>): ValidateFunction {
  const dialect = typeof definition.$schema === 'string' ? definition.$schema : '';
  /* eslint-disable @typescript-eslint/no-require-imports -- Ajv loads on first use, synchronously */
  const { default: Ajv } = (
    /draft-0\d/.test(dialect)
      ? require('ajv')
      : dialect.includes('2019-09')
        ? require('ajv/dist/2019')
        : require('ajv/dist/2020')
  ) as typeof import('ajv');
  const { default: addFormats } = require('ajv-formats') as typeof import('ajv-formats');
  /* eslint-enable @typescript-eslint/no-require-imports */
  const ajv = new Ajv({
    strict: false,
    validateSchema: false,
    allErrors: true,
    logger: false,
    code: { regExp: Object.assign(compilePattern, { code: 'compilePattern' }) },
  });
  return addFormats(ajv).compile(definition);
}

/** Other languages allow any punctuation to be escaped, as in `\-`. JavaScript's Unicode mode does not. */
export function compilePattern(pattern: string): RegExp {
  const source = pattern.replace(/\\(.)/gs, (escape, character: string) =>
    /[ -/:-@[-`{-~]/.test(character) ? `\\x${character.charCodeAt(0).toString(16)}` : escape,
  );
  try {
    return new RegExp(source, 'u');
  } catch {
    // Such as `[\w-.]` or a literal `{`.
    return new RegExp(pattern);
  }
}

function toIssue({ instancePath, message = 'is invalid', params }: ErrorObject): Issue {
  const path = instancePath
    .split('/')
    .slice(1)
    .map((key) => (/^\d+$/.test(key) ? Number(key) : key.replaceAll('~1', '/').replaceAll('~0', '~')));
  const detail: unknown = params.allowedValues ?? params.allowedValue ?? params.additionalProperty;
  return { path, message: detail === undefined ? message : `${message}: ${JSON.stringify(detail)}` };
}
