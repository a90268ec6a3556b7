import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { z } from 'zod';
import { isZodSchema, validateValue, type Schema, type Validation } from '../../agents/standard-schema';
import { isObject } from '../../core/json';
import { serializeJson } from '../to-json';

const BATCH_SIZE = 2_000;
const MAX_DEPTH = 5;
const LENGTH_CHECKS = ['min_length', 'max_length', 'length_equals'];

/** Validates a tool's result. `maxChars` is as for `batchLongArrays`, which applies to zod schemas. */
export function validateOutput(schema: Schema, value: unknown, maxChars: number): Promise<Validation> {
  return validateValue(isZodSchema(schema) ? batchLongArrays(schema, value, maxChars) : schema, value);
}

/**
 * Returns a schema that validates each long array of `value` in batches, between which the event loop
 * runs. It stops once an array's JSON has passed `maxChars`, unless a refinement or a transform reads the
 * array. The remaining items are then holes, which `serializeJson` with the same `maxChars` never reads.
 * Without a long array, the result is `schema` itself.
 */
function batchLongArrays(schema: z.ZodType, value: unknown, maxChars: number, depth = 0): z.ZodType {
  const def = (schema as unknown as Partial<z.core.$ZodTypes>)._zod?.def;
  if (!def || depth > MAX_DEPTH) return schema;
  const readsItems =
    def.type === 'pipe' || def.checks?.some(({ _zod }) => !LENGTH_CHECKS.includes(_zod.def.check));
  const limit = readsItems ? Infinity : maxChars;
  const batchChild = (child: z.core.$ZodType, childValue: unknown): z.ZodType =>
    batchLongArrays(child as z.ZodType, childValue, limit, depth + 1);
  const cloneSchema = (changes: object): z.ZodType => schema.clone({ ...def, ...changes });

  switch (def.type) {
    case 'array':
      return Array.isArray(value) && value.length > BATCH_SIZE ? createBatchSchema(def, limit) : schema;
    case 'object': {
      if (!isObject(value)) return schema;
      const fields = Object.entries(def.shape).map(
        ([key, field]) => [key, batchChild(field, value[key])] as const,
      );
      const isChanged = fields.some(([key, field]) => field !== def.shape[key]);
      return isChanged ? cloneSchema({ shape: Object.fromEntries(fields) }) : schema;
    }
    case 'optional':
    case 'nullable':
    case 'default':
    case 'readonly': {
      const innerType = batchChild(def.innerType, value);
      return innerType === def.innerType ? schema : cloneSchema({ innerType });
    }
    case 'pipe': {
      const input = batchChild(def.in, value);
      return input === def.in ? schema : cloneSchema({ in: input });
    }
    default:
      return schema;
  }
}

function createBatchSchema({ element, checks = [] }: z.core.$ZodArrayDef, maxChars: number): z.ZodType {
  const batchSchema = z.array(element);
  const parseItems = async (items: unknown[], context: z.RefinementCtx): Promise<unknown[]> => {
    const parsedItems: unknown[] = [];
    for (let start = 0, chars = 0; start < items.length && chars <= maxChars; start += BATCH_SIZE) {
      await yieldToEventLoop();
      const { data, error } = await batchSchema.safeParseAsync(items.slice(start, start + BATCH_SIZE));
      if (error) {
        for (const {
          path: [index, ...path],
          message,
        } of error.issues)
          context.addIssue({
            code: z.ZodIssueCode.custom,
            message,
            path: [start + Number(index), ...path],
            continue: false,
          });
        return z.NEVER;
      }
      parsedItems.push(...data);
      if (maxChars < Infinity) chars += serializeJson(data, maxChars).text.length - 1;
    }
    parsedItems.length = items.length;
    return parsedItems;
  };
  return z.transform(parseItems).check(...(checks as z.core.$ZodCheck<unknown[]>[]));
}
