import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { jsonSchema } from 'perdure';
import * as v from 'valibot';
import { z } from 'zod';
import { call, callThenReport, getErrorTypes, setUp, tool } from '../support/harness';

test.each(['anthropic', 'openai'])('a long number from %s never reaches a tool rounded', async (api) => {
  const run = jest.fn((input) => input);
  const input = z.object({ nik: z.number(), note: z.string().optional() });
  const { client } = await setUp(
    callThenReport(
      call('find', { nik: JSON.rawJSON('9471000000000003'), note: null }),
      call('find', { nik: '25', note: null }),
    ),
    { api, tools: [tool('find', run, { input })] },
  );
  expect(getErrorTypes(JSON.parse((await client.run('agent', 'Go')).text))).toEqual([
    'invalid_arguments',
    'ok',
  ]);
  expect(run.mock.calls.map(([value]) => value)).toEqual([{ nik: 25 }]);
});

test.each([
  ['zod', z.array(z.object({ nik: z.number(), age: z.coerce.number().optional() }))],
  ['ArkType', type({ nik: 'number', 'age?': 'number' }).array()],
])('structured output with %s is repaired and normalized', async (_library, output) => {
  const replies = ['{"nik":9471000000000003}', '{"nik":1,"years":2}', '{"nik":"25","age":null}'];
  const { client, provider } = await setUp(
    replies.map((item) => ({ text: `{"value":[${item}]}` })),
    { output },
  );
  expect((await client.run('agent', 'Go')).output).toEqual([{ nik: 25 }]);
  expect(JSON.stringify(provider.requests[2].body)).toMatch(/without rounding.*Unknown key/);
});

test("the context and a tool's output are validated by their own libraries", async () => {
  const output = jsonSchema({ type: 'object', required: ['total'] });
  const { client } = await setUp(callThenReport(call('plan'), call('total')), {
    context: toStandardJsonSchema(v.object({ plan: v.pipe(v.string(), v.toUpperCase()) })),
    tools: [tool('plan', (_input, { context }) => context.plan), tool('total', () => ({}), { output })],
  });
  const results = JSON.parse((await client.run('agent', 'Go', { context: { plan: 'pro' } })).text);
  expect(results).toMatchObject([{ data: 'PRO' }, { error: { error_type: 'invalid_output' } }]);
  expect((await client.run('agent', 'Go', { context: { plan: 1 } })).error.code).toBe('invalid_context');
});
