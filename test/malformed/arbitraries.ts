import fc from 'fast-check';

/** `MALFORMED_SEED` and `MALFORMED_SCALE` try other and more cases. */
export const runs = (count) => ({
  seed: Number(process.env.MALFORMED_SEED ?? 1),
  numRuns: count * Number(process.env.MALFORMED_SCALE ?? 1),
});

export const arbitraryText = fc.oneof(
  fc.constantFrom('', ' ', '\0', '\ud800', '\ufeff', 'a\r\nb', '\x1b[2J', `'"\\`, '%', '../x', '__proto__'),
  fc.constantFrom('constructor', 'null', '-1', '1e999', '😀'.repeat(200), 'x'.repeat(5_000)),
  fc.string({ unit: 'binary' }),
);

export const arbitraryJson = fc.oneof(
  arbitraryText,
  fc.constantFrom(null, true, 0, -1, 0.5, 1e300, [], {}, [null], [[]], { toString: 1 }),
  fc.jsonValue({ maxDepth: 3 }),
);

/** As text, since `JSON.stringify` could not write it. */
export const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;

const listPaths = (value, path = []) => [
  path,
  ...(typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => listPaths(value[key], [...path, key]))
    : []),
];

function replaced(value, [key, ...rest], part) {
  if (key === undefined) return part;
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: replaced(value[key], rest, part),
  });
}

/** A valid value with one part, at any depth, left out or replaced. */
export const corruptValue = (valid, parts = arbitraryJson) =>
  fc
    .tuple(fc.constantFrom(...listPaths(valid)), fc.option(parts, { nil: undefined }))
    .map(([path, part]) => replaced(valid, path, part));

/** JSON text of a valid value that is damaged, cut short, or has a part nested far too deep. */
export const corruptJsonText = (valid) => {
  const text = JSON.stringify(valid);
  const deepen = ([value, depth]) => (JSON.stringify(value) ?? '').replace('"DEEP"', nested(depth));
  return fc.oneof(
    { weight: 6, arbitrary: corruptValue(valid).map((value) => JSON.stringify(value) ?? '') },
    { weight: 1, arbitrary: fc.nat(text.length - 1).map((end) => text.slice(0, end)) },
    {
      weight: 2,
      arbitrary: fc
        .tuple(corruptValue(valid, fc.constant('DEEP')), fc.constantFrom(2_500, 20_000))
        .map(deepen),
    },
  );
};

/** What a JavaScript caller can pass and JSON cannot hold. */
export const arbitraryValue = fc.oneof(
  arbitraryJson,
  fc.constantFrom(
    NaN,
    Infinity,
    1n,
    Symbol('odd'),
    () => 1,
    new Date(NaN),
    new Map([[{}, 1]]),
    new Uint8Array(2),
  ),
  fc.constant(0).map(() => {
    const cycle = { cycle: {} };
    cycle.cycle = cycle;
    return cycle;
  }),
  fc.constantFrom(2_500, 20_000).map((depth) => JSON.parse(nested(depth))),
);

/** Matches V8's messages for programming errors, which are not useful to a user. */
export const INTERNAL_ERROR_PATTERN =
  /Cannot (read|convert|destructure|use 'in')|is not (a function|iterable)|call stack|\[object Object\]|\n\s+at /;
