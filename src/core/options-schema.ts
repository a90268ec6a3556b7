// Not for workflow code, so that zod stays out of its bundle.
import { types } from 'node:util';
import { z } from 'zod';
import { describeUnknownKey } from './options';

/** A schema for each key of `Options`, so that an option without one is a type error. */
export type OptionsShape<Options> = Record<keyof Options, z.ZodType>;

/** An object schema whose error for an unknown key names the nearest key of `shape`. */
export function createOptionsSchema<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? describeUnknownKey(issue.keys[0]!, Object.keys(shape)) : undefined,
  });
}

/** For an option whose value is validated where it is converted, such as a duration. */
export const anyValue = z.unknown().optional();
export const optionalBoolean = z.boolean().optional();
export const optionalString = z.string().optional();

/** Calling a generator function does not run its body. */
export const functionSchema = z
  .custom((value) => typeof value === 'function', 'Expected a function')
  .refine(
    (value) => !types.isGeneratorFunction(value),
    'A generator function is not supported. Remove the "*", and return the result',
  );

/** Accepts any value but an async or generator function, whose result would be used without being awaited. */
export const synchronousValue = anyValue.refine(
  (value) => !types.isAsyncFunction(value) && !types.isGeneratorFunction(value),
  'An async or generator function is not supported. Return the value synchronously',
);

export function createMethodsSchema(...names: string[]): z.ZodType {
  return z.custom(
    (value) => names.every((name) => typeof (Object(value) as Record<string, unknown>)[name] === 'function'),
    `Expected an object with the methods ${names.join(', ')}`,
  );
}

/** Validates an object with `schema`, and also accepts `values`. A union would hide the object's issues. */
export function allowValues(values: readonly unknown[], schema: z.ZodType): z.ZodType {
  return z.preprocess((value) => (values.includes(value) ? undefined : value), schema.optional()).optional();
}
