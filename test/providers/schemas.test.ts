import { z } from 'zod';
import { dropAddedNulls } from '../../src/providers/schema/added-nulls';
import { ADAPTERS, ask, getFailure, toJsonSchema, startMockProvider, createTool } from './helpers';

const address = z.object({ city: z.string(), zip: z.string().optional() }).meta({ id: 'Address' });
const tree = z.object({
  label: z.string().optional(),
  get children() {
    return z.array(tree);
  },
});
const payment = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('card'), note: z.string().optional() }),
  z.object({ kind: z.literal('cash'), note: z.string().nullable() }),
]);

const STRICT: Record<string, z.ZodType> = {
  bounds: z.object({ n: z.int().min(1).max(20), s: z.string().min(2), list: z.array(z.number()).min(2) }),
  optionals: z.object({
    a: z.enum(['x', 'y']).optional(),
    b: z.number().default(3),
    c: z.string().nullish(),
  }),
  formats: z.object({
    email: z.email(),
    url: z.url(),
    day: z.iso.date(),
    code: z.string().regex(/^(?!x)\w+$/),
  }),
  union: z.object({ payment: payment.optional() }),
  references: z.object({ home: address.describe('Where they live'), work: address.optional() }),
  tuple: z.object({ pair: z.tuple([z.string(), z.number()]) }),
  intersection: z.object({ both: z.object({ a: z.string() }).and(z.object({ b: z.string().optional() })) }),
  loose: z.looseObject({ a: z.string().meta({ examples: ['x'], 'x-internal': true }) }),
  empty: z.object({}),
  keywordNames: z.object({ type: z.string(), properties: z.string(), default: z.string(), $ref: z.string() }),
};
const NEVER_STRICT: Record<string, z.ZodType> = {
  record: z.object({ tags: z.record(z.string(), z.string()) }),
  untyped: z.object({ anything: z.unknown(), list: z.array(z.any()) }),
};
const createTools = (schemas: Record<string, z.ZodType>) =>
  Object.entries(schemas).map(([name, schema]) => createTool(name, schema));
const countStrictSchemas = (raw = '') => raw.match(/"strict":true/g)?.length ?? 0;

describe.each(ADAPTERS)('%s', (adapter) => {
  test('tools are not strict unless asked, and then only where they can be', async () => {
    const provider = await startMockProvider(() => ({}));
    const tools = createTools({ ...STRICT, ...NEVER_STRICT });
    await ask(provider[adapter](), { tools });
    await ask(provider[adapter]({ strict: true }), { tools });
    expect(provider.requests.map(({ raw }) => countStrictSchemas(raw))).toEqual([
      0,
      Object.keys(STRICT).length,
    ]);
  });

  test.each(Object.entries(STRICT))('accepts %s as an output schema', async (_, schema) => {
    const provider = await startMockProvider([{ text: '{}' }]);
    await ask(provider[adapter](), { tools: [], output: toJsonSchema(schema) });
    expect(provider.requests[0]?.raw).toContain('"type":"json_schema"');
    expect(countStrictSchemas(provider.requests[0]?.raw)).toBe(adapter === 'anthropic' ? 0 : 1);
  });

  test('names a tool that would be rejected, and sends nothing', async () => {
    const provider = await startMockProvider([]);
    const tools = [createTool('pay', payment), createTool('a.b', z.object({}))];
    expect(provider[adapter]().problems({ tools })).toMatchObject([
      { kind: 'schema', tool: 'pay', message: expect.stringContaining('union') },
      { kind: 'schema', tool: 'a.b' },
    ]);
    expect((await getFailure(provider[adapter](), { tools })).code).toBe('bad_request');
    expect(provider.refusals).toEqual([]);
  });

  test('removes only the nulls that strict mode added to arguments', async () => {
    const args = { a: null, b: null, c: null };
    const provider = await startMockProvider(() => ({ calls: [{ name: 'optionals', args }] }));
    const argumentsWith = async (strict: boolean) =>
      JSON.parse(
        (await ask(provider[adapter]({ strict }), { tools: createTools(STRICT) })).calls[0]!.arguments,
      );
    expect(await argumentsWith(true)).toEqual(adapter === 'anthropic' ? args : { c: null });
    expect(await argumentsWith(false)).toEqual(args);
  });
});

test('unsupported constraints move into descriptions', async () => {
  const provider = await startMockProvider([{}]);
  const output = toJsonSchema(z.object({ n: z.int().min(1).describe('How many'), day: z.iso.date() }));
  await ask(provider.anthropic({ output_config: { effort: 'low' } }), { output });

  const { effort, format } = provider.requests[0]!.body.output_config;
  expect(effort).toBe('low');
  expect(format.schema.properties).toEqual({
    n: { type: 'integer', description: 'How many (minimum: 1)' },
    day: { type: 'string', format: 'date' },
  });
});

test('an output that cannot be strict is sent as it is to OpenAI, and reported for Anthropic', async () => {
  const provider = await startMockProvider([{}]);
  const output = toJsonSchema(NEVER_STRICT.record!);
  await ask(provider.openai(), { output });

  expect(provider.requests[0]?.body.text.format).toMatchObject({
    strict: false,
    schema: { properties: output.properties },
  });
  const findOutputProblems = (schema: z.ZodType) =>
    provider.anthropic().problems({ tools: [], output: toJsonSchema(schema) });
  expect(findOutputProblems(NEVER_STRICT.record!)[0]?.message).toContain('"tags" is a record');
  expect(findOutputProblems(tree)[0]?.message).toContain('is recursive');
});

test("tools past Anthropic's limits for one request are sent without strict mode", async () => {
  const provider = await startMockProvider(() => ({}));
  const many = (input: z.ZodType) =>
    Array.from({ length: 25 }, (_, index) => createTool(`tool_${index}`, input));
  const optional = z.string().optional();
  for (const shape of [{}, { a: optional, b: optional }, { a: z.string().nullable() }]) {
    await ask(provider.anthropic({ strict: true }), { tools: many(z.object(shape)) });
  }
  expect(provider.requests.map(({ raw }) => countStrictSchemas(raw))).toEqual([20, 12, 16]);
});

test.each<[string, z.ZodType, object, object]>([
  ['optionals', STRICT.optionals!, { a: null, b: null, c: null }, { c: null }],
  ['references', STRICT.references!, { home: { city: 'A', zip: null }, work: null }, { home: { city: 'A' } }],
  ['an intersection', STRICT.intersection!, { both: { a: 'x', b: null } }, { both: { a: 'x' } }],
  [
    'recursion',
    tree,
    { label: null, children: [{ label: null, children: [] }] },
    { children: [{ children: [] }] },
  ],
  [
    'a union',
    z.object({ all: z.array(payment) }),
    { all: ['card', 'cash'].map((kind) => ({ kind, note: null })) },
    { all: [{ kind: 'card' }, { kind: 'cash', note: null }] },
  ],
])(
  'with %s, a strict answer is valid again once added nulls are dropped',
  async (_, schema, answer, cleaned) => {
    const provider = await startMockProvider([{}]);
    const output = toJsonSchema(schema);
    await ask(provider.openai(), { output });

    const { format } = provider.requests[0]!.body.text;
    expect(format.strict).toBe(true);
    expect(z.fromJSONSchema(format.schema).safeParse(answer).error).toBeUndefined();
    expect(dropAddedNulls(answer, output)).toEqual(cleaned);
    expect(schema.safeParse(cleaned).success).toBe(true);
  },
);

test('an invalid null is kept, for validation to report', () => {
  const answer = { city: null, unknown: null };
  expect(dropAddedNulls(answer, toJsonSchema(z.object({ city: z.string() })))).toEqual(answer);
});
