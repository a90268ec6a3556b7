import { encryptReasoning } from '../support/mock-provider/responses-rules';
import type { WireJson } from '../support/mock-provider/types';
import { startMockProvider } from './helpers';

const RESULT = '{"success":true,"data":1}';
const createUserMessage = (content: WireJson = 'Hi') => ({ role: 'user', content });
const createObjectSchema = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const createClosedSchema = (field: object) =>
  createObjectSchema({ a: field }, { required: ['a'], additionalProperties: false });

/** The request format of each API, written independently of the adapters. */
const APIS = {
  anthropic: {
    path: '/v1/messages',
    body: (messages: object[]) => ({ model: 'claude-sonnet-5-6', max_tokens: 9, messages }),
    calls: (...ids: string[]) => [
      { role: 'assistant', content: ids.map((id) => ({ type: 'tool_use', id, name: 'f', input: {} })) },
    ],
    results: (...ids: string[]) => [
      createUserMessage(ids.map((id) => ({ type: 'tool_result', tool_use_id: id, content: RESULT }))),
    ],
    tool: (input_schema: object, strict = false) => ({ name: 'f', input_schema, strict }),
  },
  responses: {
    path: '/v1/responses',
    body: (input: object[]) => ({ model: 'gpt-6.2-sol', input }),
    calls: (...ids: string[]) =>
      ids.map((id) => ({ type: 'function_call', call_id: id, name: 'f', arguments: '{}' })),
    results: (...ids: string[]) =>
      ids.map((id) => ({ type: 'function_call_output', call_id: id, output: RESULT })),
    tool: (parameters: object, strict = false) => ({ type: 'function', name: 'f', parameters, strict }),
  },
  chat: {
    path: '/v1/chat/completions',
    body: (messages: object[]) => ({ model: 'qwen3', messages }),
    calls: (...ids: string[]) => [
      { role: 'assistant', tool_calls: ids.map((id) => ({ id, function: { name: 'f', arguments: '{}' } })) },
    ],
    results: (...ids: string[]) => ids.map((id) => ({ role: 'tool', tool_call_id: id, content: RESULT })),
    tool: (parameters: object, strict = false) => ({
      type: 'function',
      function: { name: 'f', parameters, strict },
    }),
  },
};

async function post(api: keyof typeof APIS, messages: object[], fields = {}) {
  const provider = await startMockProvider([{ text: 'Fine' }]);
  const body = JSON.stringify({ ...APIS[api].body(messages), stream: true, ...fields });
  const response = await fetch(provider.url + APIS[api].path, { method: 'POST', body });
  await response.text();
  return { status: response.status, refusals: provider.refusals, requests: provider.requests };
}

const matchRejection = (cause: RegExp) => ({
  status: 400,
  requests: [],
  refusals: [expect.stringMatching(cause)],
});

describe.each(['anthropic', 'responses', 'chat'] as const)('%s', (api) => {
  const { calls, results, tool } = APIS[api];

  test('accepts a valid conversation, and describes it', async () => {
    const messages = [
      createUserMessage(),
      ...calls('a', 'b'),
      ...results('a', 'b'),
      ...calls('c'),
      ...results('c'),
    ];
    const envelope = JSON.parse(RESULT);
    expect(
      await post(api, messages, { tools: [tool(createClosedSchema({ type: 'string' }), true)] }),
    ).toMatchObject({
      status: 200,
      refusals: [],
      requests: [
        { api, step: 2, toolNames: ['f'], results: Array(3).fill(envelope), lastResults: [envelope] },
      ],
    });
  });

  test.each<[string, object[], RegExp]>([
    [
      'an orphan result',
      [createUserMessage(), ...results('a')],
      /unexpected|No tool call|must be a response/,
    ],
    [
      'an unanswered call',
      [createUserMessage(), ...calls('a'), createUserMessage()],
      /without|No tool output|must be followed/,
    ],
    [
      'misordered results',
      [createUserMessage(), ...calls('a', 'b'), ...results('b', 'a')],
      /immediately after|order/,
    ],
    ['a repeated id', [createUserMessage(), ...calls('a', 'a'), ...results('a', 'a')], /unique|Duplicate/],
    ['a blank id', [createUserMessage(), ...calls(''), ...results('')], /tool_use\.id|call id/],
    ['blank text', [createUserMessage(' ')], /whitespace|empty/],
    ['a lone surrogate', [createUserMessage('\ud83d')], /surrogate/],
  ])('rejects %s', async (_, messages, cause) => {
    expect(await post(api, messages)).toMatchObject(matchRejection(cause));
  });

  test.each<[string, object, RegExp]>([
    ['a root union', tool({ anyOf: [createObjectSchema({})] }), /top level/],
    ['an open strict object', tool(createObjectSchema({}), true), /additionalProperties/],
    ['a strict oneOf', tool(createClosedSchema({ oneOf: [] }), true), /oneOf/],
    ['strict lookaround', tool(createClosedSchema({ type: 'string', pattern: '(?=a)' }), true), /lookaround/],
  ])('rejects %s', async (_, refused, cause) => {
    expect(await post(api, [createUserMessage()], { tools: [refused] })).toMatchObject(matchRejection(cause));
  });
});

const createAnthropicTools = (schema: object) => ({ tools: [APIS.anthropic.tool(schema, true)] });
const thinking = { type: 'thinking', thinking: 'Hm', signature: 'forged' };
const optional = createObjectSchema({ a: { type: 'string' } }, { additionalProperties: false });

test.each<[keyof typeof APIS, object[], object, RegExp]>([
  ['anthropic', [createUserMessage()], { temperature: 0 }, /temperature/],
  ['anthropic', [createUserMessage(), { role: 'assistant', content: 'So' }], {}, /prefill/],
  [
    'anthropic',
    [createUserMessage()],
    { ...createAnthropicTools(optional), tool_choice: { type: 'any' } },
    /tool_choice/,
  ],
  [
    'anthropic',
    [createUserMessage()],
    createAnthropicTools(createClosedSchema({ type: 'number', minimum: 1 })),
    /minimum/,
  ],
  ['anthropic', [createUserMessage()], createAnthropicTools(createClosedSchema({ $ref: '#' })), /recursive/],
  [
    'anthropic',
    [
      createUserMessage(),
      { role: 'assistant', content: [thinking, { type: 'text', text: 'So' }] },
      createUserMessage(),
    ],
    {},
    /signature/,
  ],
  [
    'anthropic',
    [createUserMessage(), { role: 'assistant', content: [{ type: 'reasoning' }] }, createUserMessage()],
    {},
    /'reasoning'/,
  ],
  ['responses', [createUserMessage()], { temperature: 0 }, /temperature/],
  ['responses', [createUserMessage()], { tools: [APIS.responses.tool(optional, true)] }, /Missing 'a'/],
  [
    'responses',
    [createUserMessage(), { type: 'reasoning', id: 'rs_1' }, createUserMessage()],
    {},
    /not persisted/,
  ],
  ['responses', [createUserMessage(), thinking, createUserMessage()], {}, /input\[1\]/],
  [
    'responses',
    [createUserMessage(), { ...APIS.responses.calls('a')[0], id: 'fc_r1_1' }],
    {},
    /required 'reasoning' item/,
  ],
  [
    'chat',
    [createUserMessage(), { role: 'assistant', content: 'So', ...thinking }, createUserMessage()],
    {},
    /Unknown parameter/,
  ],
  [
    'chat',
    [createUserMessage()],
    { model: 'gpt-6-luna', tools: [APIS.chat.tool(optional)] },
    /reasoning_effort/,
  ],
])('%s rejects case %#', async (api, messages, fields, cause) => {
  expect(await post(api, messages, fields)).toMatchObject(matchRejection(cause));
});

test('Responses rejects reasoning without its following item', async () => {
  const reasoning = {
    type: 'reasoning',
    id: 'rs_1',
    encrypted_content: encryptReasoning('gpt-6.2-sol', 'rs_1'),
  };
  expect(await post('responses', [createUserMessage(), reasoning, createUserMessage()])).toMatchObject(
    matchRejection(/following item/),
  );
});
