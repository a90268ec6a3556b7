import { toStandardJsonSchema } from '@valibot/to-json-schema';
import * as v from 'valibot';
import { z } from 'zod';
import { describeIssues, getAnswerSchema } from '../../src/agents/schema';
import { readModelValue } from '../../src/agents/values';

const narrow = z.object({ a: z.string() });
const wide = narrow.extend({ b: z.number().refine(async (b) => b >= 5) });
const narrowFirst = z.union([narrow, wide]);
const wideFirst = z.union([wide, narrow]);
const valibotNarrow = v.object({ a: v.string() });
const valibotWide = v.object({ a: v.string(), b: v.pipe(v.number(), v.minValue(5)) });
const toText = (value) => JSON.stringify(value);

const readField = (schema, field) =>
  readModelValue(
    '_zod' in schema ? z.object({ field: schema }) : toStandardJsonSchema(v.object({ field: schema })),
    { field },
  );

/** Each schema reads `b: 7`, and would strip `b: 1`. The last element nests the object. */
const SCHEMAS = [
  ['a transform of the union', wideFirst.transform(toText)],
  ['a transform of each member', z.union([wide.transform(toText), narrow.transform(toText)])],
  ['a transform of a parent', z.array(wideFirst.nullable()).transform(toText), (item) => [null, item]],
  ['a transform that adds the key', wideFirst.transform((value) => ({ b: 0, ...value }))],
  ['a codec', z.codec(wideFirst, z.string(), { decode: toText, encode: JSON.parse })],
  ['a nested union', z.union([z.number(), wideFirst]).transform(toText)],
  ['a reference', wideFirst.meta({ id: 'Filter' }).describe('A filter.').optional().transform(toText)],
  ['a lazy schema', z.lazy(() => wideFirst).transform(toText)],
  ['a record', z.record(z.string(), wideFirst).transform(toText), (item) => ({ first: item })],
  [
    'an intersection',
    wideFirst.and(z.object({ c: z.number() })).transform(toText),
    (item) => ({ ...item, c: 1 }),
  ],
  [
    'a union of parents',
    z.union([z.object({ inner: wide }), z.object({ inner: narrow })]).transform(toText),
    (inner) => ({ inner }),
  ],
  [
    'a preprocessed union',
    z.preprocess((value) => ({ ...value, b: -value.b }), wideFirst).transform(toText),
    (item) => ({ ...item, b: -item.b }),
  ],
  [
    'a reference to a preprocessed union',
    z
      .preprocess((value) => ({ ...value, b: -value.b }), wideFirst)
      .meta({ id: 'Negated' })
      .describe('A filter.'),
    (item) => ({ ...item, b: -item.b }),
  ],
  ['preprocessed JSON text', z.preprocess((text) => JSON.parse(text), wideFirst).transform(toText), toText],
  ['a Valibot transform', v.pipe(v.union([valibotWide, valibotNarrow]), v.transform(toText))],
  [
    'a Valibot transform of a parent',
    v.pipe(v.array(v.nullish(v.union([valibotWide, valibotNarrow]))), v.transform(toText)),
    (item) => [item],
  ],
].map(([title, schema, nest = (item) => item]) => [title, schema, nest]);

test.each(SCHEMAS)('a key that a union would strip is rejected with %s', async (_title, schema, nest) => {
  const accepted = await readField(schema, nest({ a: 'x', b: 7 }));
  expect(toText(accepted.value)).toContain('7');
  const { issues = [] } = await readField(schema, nest({ a: 'x', b: 1 }));
  expect(describeIssues({ issues })).toMatch(/^field.*"b" would be ignored/);
});

test.each([
  ['zod', narrowFirst],
  ['Valibot', toStandardJsonSchema(v.union([valibotNarrow, valibotWide]))],
])('a key that a %s union would strip from structured output is rejected', async (_title, output) => {
  const readAnswer = (value) => readModelValue(getAnswerSchema(output), { value });
  expect((await readAnswer({ a: 'x' })).value).toEqual({ a: 'x' });
  const { issues = [] } = await readAnswer({ a: 'x', b: 7 });
  expect(describeIssues({ issues })).toMatch(/^value: The key "b" would be ignored/);
});

test('a key that an intersection would strip from a strict member is rejected', async () => {
  const intersection = z.union([narrow.strict(), z.object({ a: z.number() })]).and(z.object({}));
  const { issues = [] } = await readField(z.union([intersection, wide]), { a: 'x', b: 7 });
  expect(describeIssues({ issues })).toMatch(/^field: The key "b" would be ignored/);
});

test('a null field of a later member does not hide a stripped key', async () => {
  const schema = z.union([
    z.object({ inner: narrow }),
    z.object({ inner: wide, note: z.string().nullable() }),
  ]);
  const { issues = [] } = await readField(schema, { inner: { a: 'x', b: 7 }, note: null });
  expect(describeIssues({ issues })).toMatch(/^field.inner: The key "b" would be ignored/);
});

test('the search for stripped keys runs no other member of a discriminated union', async () => {
  const transform = jest.fn();
  const payment = z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('card'), code: z.string().transform(transform) }),
    z.object({ kind: z.literal('bank'), code: z.string(), filter: wideFirst }),
  ]);
  const field = { kind: 'bank', code: '7', filter: { a: 'x', b: 7 } };
  expect(await readField(payment, field)).toEqual({ value: { field } });
  expect(transform).not.toHaveBeenCalled();
});

test('a transform that mutates its input applies to the result once', async () => {
  const doubled = z.unknown().transform((list) => (list.push(...list), list));
  const schema = z.union([wide.extend({ list: doubled }), narrow]);
  const { value } = await readField(schema, { a: 'x', b: 7, list: [1] });
  expect(value.field.list).toEqual([1, 1]);
});

describe('a preprocessor that mutates its input', () => {
  const splitTags = (schema) =>
    z.preprocess((value) => Object.assign(value, { a: value.a.split(',').length }), schema);
  const counted = z.union([z.object({ a: z.number(), b: z.number() }), z.object({ a: z.number() })]);

  test('gets the original value in each validation', async () => {
    expect(await readField(splitTags(counted), { a: 'x,y', b: 7 })).toEqual({
      value: { field: { a: 2, b: 7 } },
    });
  });

  test('gets the original value within a member of a union', async () => {
    const inner = splitTags(counted);
    const schema = z.union([z.object({ inner, c: z.number() }), z.object({ inner })]);
    expect(await readField(schema, { inner: { a: 'x,y', b: 7 }, c: 1 })).toEqual({
      value: { field: { inner: { a: 2, b: 7 }, c: 1 } },
    });
  });

  test('can remove a key by setting it to undefined', async () => {
    const schema = z.preprocess((value) => ({ ...value, legacy: undefined }), wideFirst);
    expect(await readField(schema, { a: 'x', b: 7 })).toEqual({ value: { field: { a: 'x', b: 7 } } });
  });
});
