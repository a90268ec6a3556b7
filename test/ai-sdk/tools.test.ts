import { createGoogle } from '@ai-sdk/google';
import { dynamicTool, jsonSchema, tool, zodSchema } from 'ai';
import { defineAgent } from 'perdure';
import { fromAiSdkTools } from 'perdure/ai-sdk';
import { runTool, scriptedModel } from 'perdure/testing';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { needsApproval } from '../../src/activities/tool/arguments';
import { splitFiles } from '../../src/agents/files';
import { describeProblems, findProblems } from '../../src/agents/problems';
import { call, callThenReport, createTaskQueue, setUp, waitForApprovals } from '../support/harness';

const google = createGoogle({ baseURL: 'http://127.0.0.1:1', apiKey: 'unused' });
const inputSchema = z.object({ amount: z.number() });
const refund = tool({ description: 'Refunds.', inputSchema, execute: ({ amount }) => amount });
const adaptTool = (fields, options?) => fromAiSdkTools({ refund: { ...refund, ...fields } }, options)[0];
const checkAgent = (options) =>
  describeProblems(findProblems([defineAgent({ name: 'agent', model: scriptedModel([]), ...options })]));

test('a generator tool waits for its approval, and its last value is the result', async () => {
  const steps = [];
  const source = tool({
    ...refund,
    needsApproval: async ({ amount }) => amount > 100,
    async *execute({ amount }) {
      yield 'started';
      steps.push(amount);
      yield { refunded: amount };
    },
  });
  const script = callThenReport(call('refund', { amount: 500 }));
  const { chat } = await setUp(script, { tools: fromAiSdkTools({ refund: source }) });
  const turn = await chat.send('Refund');
  const [approval] = await waitForApprovals(chat);
  expect(steps).toEqual([]);
  await chat.decide(approval.id, { approved: true, by: 'manager' });
  expect(JSON.parse((await turn.result()).text)).toEqual([{ success: true, data: { refunded: 500 } }]);
  expect(steps).toEqual([500]);
});

const isLarge = ({ amount }) => amount > 100;
test.each([
  [undefined, undefined, [false, false]],
  [true, undefined, [true, true]],
  [true, false, [true, true]],
  [true, { when: () => false }, [true, true]],
  [false, true, [true, true]],
  [isLarge, false, [false, true]],
  [isLarge, { roles: ['manager'] }, [false, true]],
  [isLarge, { when: ({ amount }) => amount < 10 }, [true, true]],
])(
  'needsApproval %p with approval %p gates a small and a large call: %j',
  async (rule, approval, expected) => {
    const adapted = adaptTool({ needsApproval: rule }, { approval });
    expect(await Promise.all([1, 500].map((amount) => needsApproval(adapted, { amount }, {})))).toEqual(
      expected,
    );
    expect(adapted.approval?.roles).toEqual(approval?.roles);
  },
);

test('the default effect is write, and overrides take precedence over shared options', () => {
  expect([adaptTool({}).effect, adaptTool({ replay: 'safe' }).effect]).toEqual(['write', 'idempotent']);
  const options = { effect: 'read', timeout: '5s', overrides: { refund: { effect: 'write' } } };
  const tools = fromAiSdkTools({ refund, lookup: dynamicTool(refund) }, options);
  expect(tools).toMatchObject([
    { name: 'refund', description: 'Refunds.', effect: 'write', timeout: '5s' },
    { name: 'lookup', effect: 'read', timeout: '5s' },
  ]);
  expect(checkAgent({ tools })).toBe('');
});

test('execute receives the idempotency key, a signal and the validated context', async () => {
  const execute = jest.fn(() => 'done');
  const adapted = adaptTool({ execute, contextSchema: z.object({ tenant: z.string() }) });
  expect((await runTool(adapted, { amount: 1 })).error.error_type).toBe('invalid_context');
  await runTool(adapted, { amount: 1 }, { context: { tenant: 'acme' }, idempotencyKey: 'key' });
  expect(execute.mock.calls).toEqual([
    [
      { amount: 1 },
      { toolCallId: 'key', messages: [], abortSignal: expect.anything(), context: { tenant: 'acme' } },
    ],
  ]);
});

const definition = { type: 'object', properties: { amount: { type: 'number' } } };
const validate = (value) =>
  value.amount > 0 ? { success: true, value } : { success: false, error: new Error('amount is negative') };
test.each([
  ['zod 3', z3.object({ amount: z3.number().positive() })],
  ['zodSchema()', zodSchema(z.object({ amount: z.number().positive() }))],
  ['jsonSchema() with validate', jsonSchema(definition, { validate })],
  [
    'jsonSchema() of a function',
    jsonSchema(() => ({ ...definition, properties: { amount: { minimum: 0 } } })),
  ],
])('an inputSchema of %s is offered and enforced', async (_name, schema) => {
  const adapted = adaptTool({ inputSchema: schema });
  expect(checkAgent({ tools: [adapted] })).toBe('');
  expect(await runTool(adapted, { amount: 2 })).toEqual({ success: true, data: 2 });
  expect((await runTool(adapted, { amount: -2 })).error).toMatchObject({
    error_type: 'invalid_arguments',
    message: expect.stringContaining('amount'),
  });
});

describe('toModelOutput', () => {
  test.each([
    ['read', { type: 'text', value: 'Done' }, { data: 'Done' }],
    ['read', { type: 'json', value: { isDone: true } }, { data: { isDone: true } }],
    ['read', { type: 'error-text', value: 'No' }, { error: { error_type: 'tool_failed', message: 'No' } }],
    ['write', { type: 'error-json', value: { code: 504 } }, { error: { error_type: 'outcome_unknown' } }],
  ])('of a %s tool converts %j', async (effect, modelOutput, expected) => {
    const adapted = adaptTool({ toModelOutput: () => modelOutput }, { effect });
    expect(await runTool(adapted, { amount: 1 })).toMatchObject(expected);
  });

  test('converts content to text and files', async () => {
    const createFilePart = (mediaType) => ({
      type: 'file',
      mediaType,
      data: { type: 'data', data: btoa('%PDF-1.7') },
    });
    const value = [
      { type: 'text', text: 'Receipt' },
      createFilePart('application/pdf'),
      createFilePart('audio/wav'),
    ];
    const adapted = adaptTool({ toModelOutput: () => ({ type: 'content', value }) });
    expect(splitFiles(await adapted.run({ amount: 1 }, {}))).toEqual({
      data: 'Receipt\n(A file of type audio/wav cannot be shown.)',
      files: [{ data: Buffer.from('%PDF-1.7') }],
    });
  });

  test('applies to the data of reconcile', async () => {
    const adapted = adaptTool(
      {
        execute: () => Promise.reject(new Error('Lost')),
        toModelOutput: ({ output }) => ({ type: 'text', value: output.id }),
      },
      {
        overrides: {
          refund: { reconcile: () => ({ status: 'applied', data: { id: 'R-1', card: '4242' } }) },
        },
      },
    );
    expect(await runTool(adapted, { amount: 1 })).toEqual({ success: true, data: 'R-1' });
  });
});

test.each([
  ['a tool without execute', { tools: [adaptTool({ execute: undefined })] }, /"refund": It has no execute/],
  [
    'a provider-executed tool',
    { tools: fromAiSdkTools({ search: google.tools.googleSearch({}) }) },
    /provider-executed/,
  ],
  ['a description function', { tools: [adaptTool({ description: () => 'A' })] }, /description is a function/],
  [
    'an async schema',
    { tools: [adaptTool({ inputSchema: jsonSchema(async () => definition) })] },
    /is a promise/,
  ],
  ['an unknown option', { tools: [adaptTool({}, { aproval: true })] }, /Did you mean "approval"/],
  ['an unknown override', { tools: [adaptTool({}, { overrides: { refnd: {} } })] }, /Did you mean "refund"/],
  ['an unadapted model', { model: google('gemini') }, /fromAiSdkModel.*perdure\/ai-sdk/],
  ['an unadapted fallback', { fallback: [google('gemini')] }, /fromAiSdkModel.*perdure\/ai-sdk/],
  ['an unadapted tool', { tools: [refund] }, /fromAiSdkTools.*perdure\/ai-sdk/],
  ['a record of unadapted tools', { tools: { refund } }, /fromAiSdkTools.*perdure\/ai-sdk/],
  ['such a record in an array', { tools: [{ refund }] }, /fromAiSdkTools.*perdure\/ai-sdk/],
])('%s is rejected', (_name, options, message) => {
  expect(checkAgent(options)).toMatch(message);
});

test('a function of the context that returns an unadapted model or tools fails the turn', async () => {
  const { client, work } = await createTaskQueue();
  await work([
    defineAgent({ name: 'model', model: () => google('gemini') }),
    defineAgent({ name: 'tools', model: scriptedModel([]), tools: () => ({ refund }) }),
  ]);
  const getFailure = (agent) =>
    client.run(agent, 'Go').then(
      (result) => result.error,
      (error) => error,
    );
  expect((await getFailure('model')).message).toContain('fromAiSdkModel');
  expect((await getFailure('tools')).message).toContain('fromAiSdkTools');
});

test('one tool in place of a record is rejected', () => {
  expect(() => fromAiSdkTools(refund)).toThrow('takes a record');
});
