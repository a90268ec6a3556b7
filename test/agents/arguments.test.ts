import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import fc from 'fast-check';
import { defineAgent, defineTool, jsonSchema } from 'perdure';
import { runTool, scriptedModel } from 'perdure/testing';
import * as v from 'valibot';
import { z } from 'zod';
import { parseArguments } from '../../src/activities/tool/arguments';
import { findProblems } from '../../src/agents/problems';

const createTool = (input, run = (value) => value) =>
  defineTool({ name: 'find', description: 'Finds.', effect: 'read', input, run });
const runWithField = (schema, field) => runTool(createTool(z.object({ field: schema })), { field });
const findMessages = (input) =>
  findProblems([defineAgent({ name: 'a', model: scriptedModel([]), tools: [createTool(input)] })]).map(
    ({ message }) => message,
  );

const payment = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('card'), code: z.string(), note: z.string().optional() }),
  z.object({ kind: z.literal('bank'), code: z.number(), iban: z.string().optional() }),
]);
const tree = z.object({
  size: z.number(),
  get children() {
    return z.array(tree).optional();
  },
});

describe('normalization', () => {
  test.each([
    ['a union with string', z.union([z.number(), z.string()]), '25', '25'],
    ['a union with a literal', z.union([z.number(), z.literal('all')]), '25', 25],
    ['a nullable field', z.string().nullish(), null, null],
    ['a default', z.number().default(5), null, 5],
    [
      'a discriminated union',
      z.array(payment),
      [
        { kind: 'card', code: '7', note: null },
        { kind: 'bank', code: '7' },
      ],
      [
        { kind: 'card', code: '7' },
        { kind: 'bank', code: 7 },
      ],
    ],
    ['a record', z.record(z.string(), z.number()), { a: '1' }, { a: 1 }],
    ['a tuple', z.tuple([z.string(), z.number()]), ['1', '1'], ['1', 1]],
    [
      'a recursive schema',
      tree,
      { size: 1, children: [{ size: '2' }] },
      { size: 1, children: [{ size: 2 }] },
    ],
    ['a schema that parses the text itself', z.preprocess(JSON.parse, z.array(z.number())), '[1]', [1]],
    ['null for a coerced number', z.coerce.number().default(5), null, 5],
    ['null for a coerced string', z.coerce.string().optional(), null, undefined],
    ['null for a nullable coerced number', z.coerce.number().nullable(), null, null],
    ['a coerced boolean', z.array(z.coerce.boolean()), '["false"]', [false]],
    ['a coerced decimal', z.coerce.number(), '12.50', 12.5],
    ['a field with catch', z.number().catch(1), '25', 25],
    [
      'coercion beside preprocessing',
      z.object({ a: z.coerce.number().optional(), b: z.preprocess(JSON.parse, z.array(z.number())) }),
      { a: null, b: '[1,2]' },
      { b: [1, 2] },
    ],
    ['digits in a string', z.string(), 'id:9471000000000003', 'id:9471000000000003'],
    ['a long exact number', z.number(), JSON.rawJSON('9007199254740991.000'), 9007199254740991],
  ])('of %s', async (_title, schema, field, expected) => {
    expect(await runWithField(schema, field)).toEqual({ success: true, data: { field: expected } });
  });

  test.each([null, '', ' ', '9471000000000003', ' +9471000000000003'])(
    'z.coerce.number() does not convert %j',
    async (field) => {
      expect((await runWithField(z.coerce.number(), field)).error?.error_type).toBe('invalid_arguments');
    },
  );

  test('a number runs with the digits that the model sent, or is rejected', async () => {
    const property = fc.asyncProperty(fc.bigInt({ min: 2n ** 52n, max: 2n ** 56n }), async (integer) => {
      const { data, error } = await runWithField(z.number(), JSON.rawJSON(String(integer)));
      expect(error?.message ?? String(data.field)).toContain(String(integer));
    });
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });
});

describe('an unknown key', () => {
  test.each([
    ['another alternative', payment, { kind: 'card', code: '7', iban: 'x' }, 'field: Unknown key "iban"'],
    ['a union', z.union([z.object({ a: z.number() }), z.object({ b: z.number() })]), { a: 1, b: 2 }, '"b"'],
    ['a record value', z.record(z.string(), tree), { a: { size: 1, x: 1 } }, 'field.a: Unknown key "x"'],
    [
      'a nullable object',
      tree.nullable(),
      { size: 1, children: [{ size: 1, x: 1 }] },
      'children[0]: Unknown',
    ],
    ['an empty object', z.object({}), { x: 1 }, 'Unknown key "x"'],
  ])('is rejected in %s', async (_title, schema, field, message) => {
    expect((await runWithField(schema, field)).error.message).toContain(message);
  });

  test.each([
    { type: 'object' },
    { type: 'object', properties: {} },
    { properties: { a: {} }, patternProperties: { '^b': {} } },
    { properties: { a: {} }, allOf: [{ properties: { b: {} } }] },
    { anyOf: [{ properties: { a: {} } }, { properties: { b: {} } }] },
    { properties: { a: {} }, if: { required: ['a'] }, then: { properties: { b: {} } } },
  ])('is not reported for the JSON Schema %j', async (field) => {
    const tool = createTool(jsonSchema({ type: 'object', properties: { field } }));
    expect((await runTool(tool, { field: { a: 1, b: 2 } })).data).toEqual({ field: { a: 1, b: 2 } });
  });

  const narrow = z.object({ a: z.string() });
  const wide = narrow.extend({ b: z.number().min(5) });

  test.each([
    ['an earlier member matches', z.union([narrow, wide]), { a: 'x', b: 7 }],
    ['its own member fails', z.union([wide, narrow]), { a: 'x', b: 1 }],
    ['the members are arrays', z.union([z.array(narrow), z.array(wide)]), [{ a: 'x', b: '7' }]],
  ])('is not stripped by a union when %s', async (_title, schema, field) => {
    expect((await runWithField(schema, field)).error?.message).toMatch(/field.*"b" would be ignored/);
  });

  test('is not stripped by a Valibot union', async () => {
    const field = v.union([v.object({ a: v.string() }), v.object({ a: v.string(), b: v.number() })]);
    const tool = createTool(toStandardJsonSchema(v.object({ field })));
    expect((await runTool(tool, { field: { a: 'x', b: 7 } })).error?.message).toContain('would be ignored');
  });

  test.each([
    [z.union([wide, narrow]), { a: 'x', b: 7 }],
    [z.union([narrow.strict(), wide]), { a: 'x', b: 7 }],
    [z.union([wide.transform(({ a }) => ({ a })), narrow]), { a: 'x' }],
  ])('is not reported for union %#, which reads it', async (schema, field) => {
    expect((await runWithField(schema, { a: 'x', b: 7 })).data).toEqual({ field });
  });

  test('does not invalidate a call that release 0.1.0 prepared', async () => {
    const tool = createTool(z.object({ id: z.string(), limit: z.number().default(5) }));
    expect(
      await parseArguments(tool, '{"id":"1","note":"x"}', { fingerprint: '1ZL7Vgz6tiWVjp6G3TdOOx' }),
    ).toEqual({
      input: { id: '1', limit: 5 },
      fingerprint: '1ZL7Vgz6tiWVjp6G3TdOOx',
    });
  });
});

test('a missing union field lists the alternatives', async () => {
  const { error } = await runWithField(z.union([z.string(), z.array(z.number())]), undefined);
  expect(error.message).toMatch(/field: .*expected string.* or .*expected array/);
});

describe('the check of an agent', () => {
  test.each([
    ['zod', z.object({ id: z.string().default(() => crypto.randomUUID()) })],
    ['a clock', z.object({ lines: z.array(z.object({ at: z.number().default(Date.now) })) })],
    [
      'a transform',
      z.object({
        at: z
          .string()
          .transform((text) => new Date(text))
          .default(() => new Date()),
      }),
    ],
    ['Valibot', toStandardJsonSchema(v.object({ id: v.optional(v.number(), Math.random) }))],
    ['ArkType', type({ id: type('string').default(() => crypto.randomUUID()) })],
  ])('rejects a default that changes, with %s', (_title, input) => {
    expect(findMessages(input)).toEqual([expect.stringContaining('random or time-based default')]);
  });

  test('accepts a constant default from a function', () => {
    expect(findMessages(z.object({ years: z.array(z.number()).default(() => [2026]) }))).toEqual([]);
  });

  test.each([
    [v.object({}), 'toStandardJsonSchema'],
    [{ type: 'object' }, 'jsonSchema('],
    [jsonSchema({ type: 'object', properties: { a: { type: 'text' } } }), 'cannot be described'],
  ])('names the remedy for unusable schema %#', (input, message) => {
    expect(findMessages(input)).toEqual([expect.stringContaining(message)]);
  });
});

describe('a result', () => {
  const runWithBody = (run) => runTool(createTool(z.object({}), run), {});
  afterEach(() => jest.restoreAllMocks());

  test.each([
    [-420, '2026-04-15T00:00:00.000+07:00'],
    [210, '2026-04-14T13:30:00.000-03:30'],
    [0, '2026-04-14T17:00:00.000Z'],
  ])('has its dates at the time zone offset %d', async (offset, due) => {
    jest.spyOn(Date.prototype, 'getTimezoneOffset').mockReturnValue(offset);
    const { data } = await runWithBody(() => [{ due: new Date('2026-04-14T17:00Z'), paid: new Date(NaN) }]);
    expect(data).toEqual([{ due, paid: null }]);
  });

  test('keeps the digits of raw JSON', async () => {
    const { data } = await runWithBody(() => [JSON.rawJSON('1820447719305561123'), JSON.rawJSON('12')]);
    expect(data).toEqual(['1820447719305561123', 12]);
  });

  const createError = (message, fields) => Object.assign(new Error(message), fields);
  const cyclicError = createError('outer', {});
  cyclicError.cause = createError('inner', { cause: cyclicError });

  test.each([
    [
      createError('fetch failed', { cause: createError('other side closed', { code: 'UND_ERR_SOCKET' }) }),
      'fetch failed. Caused by: other side closed (UND_ERR_SOCKET)',
    ],
    [
      new AggregateError([new Error('first'), createError('second', { code: 40001 })]),
      'first; second (40001)',
    ],
    [createError('query: deadlock', { cause: 'deadlock' }), 'query: deadlock'],
    [cyclicError, 'outer. Caused by: inner'],
    [
      createError('failed', { cause: new Error('postgres://app:hunter2hunter2@db/x') }),
      expect.not.stringContaining('hunter2'),
    ],
  ])('names the causes of thrown error %#', async (error, message) => {
    expect((await runWithBody(() => Promise.reject(error))).error.message).toEqual(message);
  });
});
