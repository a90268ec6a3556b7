import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { jsonSchema as aiSdkJsonSchema, tool as aiSdkTool } from 'ai';
import { type } from 'arktype';
import { defineTool, jsonSchema } from 'perdure';
import { fromAiSdkTools } from 'perdure/ai-sdk';
import { runTool } from 'perdure/testing';
import * as v from 'valibot';
import { z } from 'zod';

const isCustomerId = (id) => id.startsWith('C-');
const TOOL_OPTIONS = {
  name: 'find_orders',
  description: 'Finds orders.',
  effect: 'read',
  run: (input) => input,
};
const createTool = (input) => defineTool({ ...TOOL_OPTIONS, input });

/** The same tool in each library. It returns its arguments. */
const TOOLS = {
  zod: createTool(
    z.object({
      customerId: z.string().refine(isCustomerId).optional(),
      limit: z.number().optional(),
      lines: z.array(z.object({ sku: z.string(), isGift: z.boolean().optional() })).optional(),
      labels: z.looseObject({ team: z.string().optional() }).optional(),
    }),
  ),
  Valibot: createTool(
    toStandardJsonSchema(
      v.object({
        customerId: v.optional(v.pipe(v.string(), v.check(isCustomerId))),
        limit: v.optional(v.number()),
        lines: v.optional(v.array(v.object({ sku: v.string(), isGift: v.optional(v.boolean()) }))),
        labels: v.optional(v.looseObject({ team: v.optional(v.string()) })),
      }),
    ),
  ),
  ArkType: createTool(
    type({
      'customerId?': type('string').narrow(isCustomerId),
      'limit?': 'number',
      'lines?': type({ sku: 'string', 'isGift?': 'boolean' }).array(),
      'labels?': { 'team?': 'string', '[string]': 'unknown' },
    }),
  ),
  'JSON Schema': createTool(
    jsonSchema({
      type: 'object',
      properties: {
        customerId: { type: 'string', pattern: '^C\\-' },
        limit: { type: 'number' },
        lines: { type: 'array', items: { $ref: '#/$defs/line' } },
        labels: { type: 'object', properties: { team: { type: 'string' } }, additionalProperties: true },
      },
      $defs: {
        line: {
          type: 'object',
          properties: { sku: { type: 'string' }, isGift: { type: 'boolean' } },
          required: ['sku'],
        },
      },
    }),
  ),
};

const createAiSdkTool = (inputSchema) =>
  fromAiSdkTools(
    { find_orders: aiSdkTool({ inputSchema, execute: TOOL_OPTIONS.run }) },
    { effect: 'read' },
  )[0];
TOOLS["the AI SDK's tool() and zod"] = createAiSdkTool(TOOLS.zod.input);
TOOLS["the AI SDK's tool() and a lazy jsonSchema()"] = createAiSdkTool(() =>
  aiSdkJsonSchema(TOOLS['JSON Schema'].input['~standard'].jsonSchema.input()),
);

describe.each(Object.entries(TOOLS))('a tool written with %s', (_library, tool) => {
  test.each([
    [{}],
    [{ customerId: 'C-17', limit: 2.5, lines: [{ sku: '25', isGift: true }] }],
    [{ labels: { team: 'a', region: null, floor: '3' } }],
  ])('receives %j unchanged', async (input) => {
    expect(await runTool(tool, input)).toEqual({ success: true, data: input });
  });

  test.each([
    [{ customerId: null, lines: [{ sku: 'a', isGift: null }] }, { lines: [{ sku: 'a' }] }],
    [{ limit: '25' }, { limit: 25 }],
    [{ limit: '-2.5' }, { limit: -2.5 }],
    [{ lines: '[{"sku":"7","isGift":"false"}]' }, { lines: [{ sku: '7', isGift: false }] }],
    [{ labels: '{"team":"a"}' }, { labels: { team: 'a' } }],
  ])('normalizes %j', async (input, data) => {
    expect(await runTool(tool, input)).toEqual({ success: true, data });
  });

  test.each([
    ...['12.500', '12.345', '1,000', '007', ' 25', '', '1e3', '0x10', 'null', '9471000000000003'].map(
      (limit) => [{ limit }, /again: limit: /],
    ),
    ...['9471000000000003', '0.12345678901234567891', '1e400', '1e-400'].map((source) => [
      { limit: JSON.rawJSON(source) },
      /limit: The number .* as a string/,
    ]),
    [
      { labels: { ids: [JSON.rawJSON('1820447719305561123')] } },
      /labels.ids\[0\]: The number 1820447719305561123/,
    ],
    [{ labels: '{"id":9471000000000003}' }, /labels.id: The number 9471000000000003/],
    [{ customer_id: 'C-17' }, /Unknown key "customer_id". Did you mean "customerId"/],
    [{ lines: [{ sku: 'a', gift: true }] }, /lines\[0\]: Unknown key "gift"/],
    [{ lines: '[{"sku":"a","gift":true}]' }, /lines\[0\]: Unknown key "gift"/],
    [{ constructor: 1 }, /Unknown key "constructor"/],
    [{ lines: [{ sku: null }] }, /sku/],
    [{ customerId: 'X-17' }, /again: customerId: /],
    [{ limit: 'many' }, /again: limit: .*number/],
    [{ lines: [{ sku: 'a' }, {}] }, /again: lines\[1\].*sku/],
  ])('rejects %j', async (input, message) => {
    expect((await runTool(tool, input)).error).toMatchObject({
      error_type: 'invalid_arguments',
      message: expect.stringMatching(message),
    });
  });
});
