import { importHistory } from '../../src/providers/history';
import { ADAPTERS, ask, startMockProvider } from './helpers';

const question = { role: 'user', content: 'Orders 1 and 2?' };
const createChatCall = (id: string, order = '1') => ({
  id,
  type: 'function',
  function: { name: 'get_order', arguments: `{"id":"${order}"}` },
});
const createCallMessage = (...ids: string[]) => ({
  role: 'assistant',
  content: null,
  tool_calls: ids.map((id) => createChatCall(id)),
});
const createResultMessage = (id: string, content = 'ok') => ({ role: 'tool', tool_call_id: id, content });
const createPerdureCall = (id: string, order: string) => ({
  type: 'tool-call',
  id,
  name: 'get_order',
  arguments: `{"id":"${order}"}`,
});
const createPerdureResult = (callId: string, data: string) => ({
  role: 'tool',
  callId,
  name: 'get_order',
  result: { success: true, data },
});

const expected = [
  { role: 'user', text: 'Orders 1 and 2?' },
  {
    role: 'assistant',
    content: [
      { type: 'text', text: 'Looking.' },
      createPerdureCall('call_h1', '1'),
      createPerdureCall('call_h2', '2'),
    ],
  },
  createPerdureResult('call_h1', 'shipped'),
  createPerdureResult('call_h2', 'late'),
  { role: 'user', text: 'Well?' },
];

/** One conversation in each form, with reasoning, and with its results out of order. */
const formats = {
  Anthropic: [
    question,
    {
      role: 'assistant',
      content: [
        { type: 'thinking', thinking: 'Hm', signature: 'foreign' },
        { type: 'text', text: 'Looking.', citations: null },
        { type: 'tool_use', id: 'a', name: 'get_order', input: { id: '1' } },
        { type: 'tool_use', id: 'b', name: 'get_order', input: { id: '2' } },
      ],
    },
    {
      role: 'user',
      content: [
        { type: 'tool_result', tool_use_id: 'b', content: [{ type: 'text', text: 'late' }] },
        { type: 'tool_result', tool_use_id: 'a', content: 'shipped' },
        { type: 'text', text: 'Well?', cache_control: { type: 'ephemeral' } },
      ],
    },
  ],
  Chat: [
    question,
    {
      role: 'assistant',
      content: 'Looking.',
      reasoning: 'Hm',
      tool_calls: [createChatCall('a'), createChatCall('b', '2')],
    },
    createResultMessage('b', 'late'),
    createResultMessage('a', 'shipped'),
    { role: 'assistant', content: '', audio: null },
    { role: 'user', content: [{ type: 'text', text: 'Well?' }] },
  ],
  Responses: [
    question,
    { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'foreign' },
    { type: 'message', id: 'msg_1', role: 'assistant', content: [{ type: 'output_text', text: 'Looking.' }] },
    { type: 'function_call', id: 'fc_1', call_id: 'a', ...createChatCall('a').function },
    { type: 'function_call', id: 'fc_2', call_id: 'b', ...createChatCall('b', '2').function },
    { type: 'function_call_output', call_id: 'b', output: [{ type: 'input_text', text: 'late' }] },
    { type: 'function_call_output', call_id: 'a', output: 'shipped' },
    { type: 'message', role: 'user', content: [{ type: 'input_text', text: 'Well?' }] },
  ],
  Perdure: [
    { role: 'user', text: 'Orders 1 and 2?', files: [] },
    {
      role: 'assistant',
      model: 'anthropic/claude-sonnet-5-6',
      content: [
        { type: 'reasoning', native: { type: 'thinking' } },
        { type: 'text', text: 'Looking.', native: { itemId: 'msg_1' } },
        { ...createPerdureCall('a', '1'), native: { id: 'toolu_1' } },
        createPerdureCall('b', '2'),
      ],
    },
    createPerdureResult('b', 'late'),
    createPerdureResult('a', 'shipped'),
    { role: 'user', text: 'Well?' },
  ],
};

test.each(Object.entries(formats))('imports the %s format without mutating its input', (_, history) => {
  const before = JSON.stringify(history);
  expect(importHistory(history)).toEqual(expected);
  expect(JSON.stringify(history)).toBe(before);
});

test('importing is idempotent', () => {
  expect(importHistory(expected)).toEqual(expected);
  expect(importHistory([])).toEqual([]);
});

test.each(ADAPTERS)('%s accepts an imported history that needed normalising', async (adapter) => {
  const messages = importHistory([
    { role: 'assistant', content: 'Welcome \ud83d' },
    question,
    createCallMessage('', ''),
    createResultMessage('', 'first'),
    createResultMessage('', 'second \ud83d'),
    createCallMessage(''),
    createResultMessage('', ''),
  ]);
  const provider = await startMockProvider([{ text: 'Fine' }]);
  await ask(provider[adapter](), { messages });

  expect(messages.slice(0, 2)).toMatchObject([
    { role: 'user', note: true },
    { content: [{ text: 'Welcome \ufffd' }] },
  ]);
  expect(provider.requests[0]?.results).toMatchObject([
    { data: 'first' },
    { data: 'second \ufffd' },
    { data: '' },
  ]);
});

test('keeps envelopes, wraps what only resembles one, and keeps the error flag', () => {
  const failure = {
    success: false,
    error: { error_type: 'not_found', message: 'No', retry_suggested: false },
  };
  const lookalike = '{"success":true,"data":1,"page":2}';
  const messages = importHistory([
    question,
    createCallMessage('a', 'b', 'c'),
    createResultMessage('a', JSON.stringify(failure)),
    createResultMessage('b', lookalike),
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c', content: 'Broke', is_error: true }] },
  ]);
  expect(messages.slice(2)).toMatchObject([
    { result: failure },
    { result: { success: true, data: lookalike } },
    { result: { success: false, error: { error_type: 'tool_error', message: 'Broke' } } },
  ]);
});

test('keeps a refusal as text', () => {
  const [, reply] = importHistory([question, { role: 'assistant', content: null, refusal: 'No.' }]);
  expect(reply).toEqual({ role: 'assistant', content: [{ type: 'text', text: 'No.' }] });
});

test.each<[string, unknown, RegExp]>([
  ['an object', { messages: [] }, /^history is not an array/],
  [
    'a system message',
    [{ role: 'system', content: 'Hi' }],
    /^history\[0\] is a system message.*`instructions`/,
  ],
  ['an orphan result', [question, createResultMessage('x')], /^history\[1\] is a result for "x".*Remove/],
  [
    'a second result',
    [question, createCallMessage('a'), createResultMessage('a'), createResultMessage('a')],
    /^history\[3\] is a result/,
  ],
  [
    'a last call without a result',
    [question, createCallMessage('a')],
    /^history\[1\] calls get_order.*Add the result/,
  ],
  [
    'a user between a call and its result',
    [question, createCallMessage('a'), question, createResultMessage('a')],
    /^history\[1\] calls/,
  ],
  [
    'a half-answered reply',
    [question, createCallMessage('a', 'b'), createResultMessage('a'), createCallMessage('c')],
    /^history\[1\].*"b"/,
  ],
  ['an image', [{ role: 'user', content: [{ type: 'image_url' }] }], /^history\[0\].*"image_url".*lost/],
  [
    'a stored file',
    [{ role: 'user', text: '', files: [{ parts: ['other'] }] }],
    /^history\[0\] holds `files`/,
  ],
  ['a hosted tool', [question, { type: 'web_search_call' }], /^history\[1\].*"web_search_call"/],
  [
    'a legacy call',
    [question, { role: 'assistant', function_call: { name: 'f' } }],
    /^history\[1\].*function_call/,
  ],
  ['an unknown role', [{ role: 'human', content: 'Hi' }], /^history\[0\] has the unknown role "human"/],
  [
    'a reply in an unknown field',
    [question, { role: 'assistant', text: 'Hi' }],
    /^history\[1\] has no `content`/,
  ],
  [
    'content of the wrong type',
    [{ role: 'user', content: 5 }],
    /^history\[0\] has an unknown shape \(content: /,
  ],
  ['null', [question, null], /^history\[1\] has an unknown shape/],
])('rejects %s', (_, history, message) => {
  expect(() => importHistory(history)).toThrow(message);
});
