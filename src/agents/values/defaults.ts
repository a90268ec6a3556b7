import { stringify } from 'safe-stable-stringify';
import { z } from 'zod';
import { computeDigest } from '../digest';
import { convertSchema, isZodSchema, type Schema } from '../standard-schema';

const CLOCK_TICK_MS = 2;
const stableSchemas = new WeakSet<Schema>();

/**
 * Throws if a default of `schema` is random or reads the clock. Arguments are parsed again for each attempt,
 * so such a default would differ from the approved value.
 */
export function checkStableDefaults(schema: Schema): void {
  if (stableSchemas.has(schema)) return;
  const defaults = readDefaults(schema);
  const digest = computeDigest(defaults);
  // A timestamp has at least four consecutive digits.
  if (/\d{4}/.test(stringify(defaults) ?? ''))
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, CLOCK_TICK_MS);
  if (defaults.length > 0 && computeDigest(readDefaults(schema)) !== digest) {
    throw new Error(
      'input has a random or time-based default, so a call would not run with the arguments that were recorded. Make the field optional and compute the value in run. For a unique id, use its idempotencyKey.',
    );
  }
  stableSchemas.add(schema);
}

function readDefaults(schema: Schema): unknown[] {
  const defaults: unknown[] = [];
  if (isZodSchema(schema)) {
    // zod omits the default of a transformed field from the JSON Schema.
    z.toJSONSchema(schema, {
      io: 'input',
      override({
        zodSchema: {
          _zod: { def },
        },
      }) {
        if (def.type === 'default' || def.type === 'prefault') defaults.push(def.defaultValue);
      },
    });
  } else {
    JSON.stringify(
      convertSchema(schema),
      (key, value: unknown) => (key === 'default' && defaults.push(value), value),
    );
  }
  return defaults;
}
