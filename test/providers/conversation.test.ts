import type { FileReference, Message } from '../../src/core/messages';
import type { Reply, RecordedRequest } from '../support/mock-provider';
import { ADAPTERS, appendReply, ask, getFailure, startMockProvider } from './helpers';

const hello: Message[] = [{ role: 'user', text: 'Hello' }];
const createOrderCall = (id?: string) => ({ name: 'get_order', args: { id: '1' }, id });
const getTranscript = ({ body }: RecordedRequest) => body.messages ?? body.input;
const getCallIds = ({ raw }: RecordedRequest) =>
  [...raw.matchAll(/"(?:tool_use_id|tool_call_id|function_call_output","call_id)":"([^"]*)"/g)].map(
    ([, id]) => id,
  );
const createFile = (name: string, mediaType: string) =>
  ({ name, mediaType, bytes: 1, parts: [] }) as FileReference;

describe.each(ADAPTERS)('%s', (adapter) => {
  /** Runs the replies as one conversation, and then sends the whole transcript again. */
  async function converse(replies: Reply[]) {
    const provider = await startMockProvider(
      (seen) => replies[provider.requests.indexOf(seen)] ?? { text: 'Done' },
    );
    const model = provider[adapter]();
    let messages = hello;
    for (let step = 0; step < replies.length; step++) {
      messages = appendReply(messages, await ask(model, { messages }));
      if (messages.at(-1)?.role === 'assistant') messages = [...messages, { role: 'user', text: 'Go on' }];
    }
    await ask(model, { messages });
    return { provider, model, messages, last: provider.requests.at(-1)! };
  }

  test('streams text and reports calls and usage', async () => {
    const usage = { input: 10, output: 5, cacheRead: 90 };
    const provider = await startMockProvider([
      { text: ['Let me ', 'look.'], calls: [createOrderCall(), createOrderCall()], usage },
    ]);
    const reply = await ask(provider[adapter]());

    expect(reply).toMatchObject({ stop: 'complete', text: 'Let me look.', pieces: ['Let me ', 'look.'] });
    expect(reply.calls).toMatchObject(Array(2).fill({ name: 'get_order', arguments: '{"id":"1"}' }));
    expect(reply.usage).toEqual({
      inputTokens: 10,
      outputTokens: 5,
      cacheReadTokens: 90,
      cacheWriteTokens: 0,
    });
    expect(provider.requests[0]).toMatchObject({ system: 'You help.', toolNames: ['get_order'], step: 0 });
  });

  test('replays reasoning, and each request extends the previous one', async () => {
    const { provider, last } = await converse([
      { thinking: 'First thought', text: 'Looking.', calls: [createOrderCall(), createOrderCall()] },
      { thinking: '', calls: [createOrderCall()] },
    ]);

    expect(last.raw).toContain('First thought');
    expect(last).toMatchObject({ step: 2, userTexts: ['Hello'], lastResults: [{ success: true }] });
    expect(last.results).toHaveLength(3);
    for (const { raw } of provider.requests) expect(last.raw.startsWith(raw.slice(0, -2))).toBe(true);
  });

  test('sends the same bytes with cold caches', async () => {
    const { provider, model, messages, last } = await converse([
      { thinking: 'Hm', calls: [createOrderCall('same'), createOrderCall('same')] },
      { text: 'Done 😀' },
    ]);
    await ask(model, { messages: structuredClone(messages) });
    expect(provider.requests.at(-1)?.raw).toBe(last.raw);
  });

  test('reassigns call ids when earlier messages are removed', async () => {
    const { provider, model, messages } = await converse([
      { calls: [createOrderCall('a')] },
      { calls: [createOrderCall('a')] },
    ]);
    await ask(model, { messages: [...hello, ...messages.slice(3)] });
    expect(getCallIds(provider.requests.at(-1)!)).toEqual(['a']);
  });

  test('keeps vendor ids only while they are valid and unique', async () => {
    const { last } = await converse([
      {
        calls: [
          createOrderCall('good'),
          createOrderCall('good'),
          createOrderCall(''),
          createOrderCall('not valid!'),
          createOrderCall('x'.repeat(65)),
        ],
      },
      { calls: [createOrderCall('call_7_1'), createOrderCall('good')] },
    ]);
    const toWireId = (id) => (adapter === 'compatible' ? expect.stringMatching(/^[a-z0-9]{9}$/) : id);
    expect(getCallIds(last)).toEqual([
      ...['good', ...['call_1_1', 'call_1_2', 'call_1_3', 'call_1_4'].map(toWireId)],
      ...['call_7_1', toWireId('call_7_1_2')],
    ]);
  });

  test.each<[string, Reply]>([
    ['nothing', {}],
    ['white space', { text: ' \n' }],
    ['only reasoning', { thinking: 'Hm' }],
    ['reasoning and white space', { thinking: 'Hm', text: ' ' }],
  ])('omits a reply of %s', async (_, reply) => {
    const { last } = await converse([reply]);
    const roles = getTranscript(last).map((item: { role: string }) => item.role);
    expect(roles.filter((role: string) => role !== 'system')).toEqual(['user', 'user']);
  });

  test('omits blank text between reasoning and a call', async () => {
    const { last } = await converse([{ thinking: 'Hm', text: '\n\n', calls: [createOrderCall()] }]);
    expect(last.raw).not.toContain('\\n');
    expect(last.results).toHaveLength(1);
  });

  test.each(['', '{"id": "1', '[1]', 'null'])('replays the arguments %j as {}', async (args) => {
    const { last, messages } = await converse([{ calls: [{ name: 'get_order', args }] }]);
    expect(last.raw).toMatch(/"input":\{\}|"arguments":"\{\}"/);
    if (args) expect(messages[1]).toMatchObject({ content: [{ arguments: args }] });
  });

  test('sanitises a generated tool name that the vendor would reject', async () => {
    const { last } = await converse([{ calls: [{ name: 'multi_tool_use.parallel', args: {} }] }]);
    expect(last.raw).toContain('multi_tool_use_parallel');
  });

  test('repairs lone surrogates in both directions, and joins a pair split between chunks', async () => {
    const provider = await startMockProvider([{ text: ['\ud83d', '\ude00 \ud83d'] }]);
    const messages: Message[] = [
      { role: 'user', text: 'a\ud83d \\ud83d \\\ud83d' },
      {
        role: 'assistant',
        content: [{ type: 'tool-call', id: 'c', name: 'n', arguments: '{"a":"\\ud83d"}' }],
      },
      { role: 'tool', callId: 'c', name: 'n', result: { success: true, data: '\ude00' } },
    ];
    const reply = await ask(provider[adapter](), { messages, instructions: '\ud83d' });

    expect(reply.text).toBe('😀 \ufffd');
    expect(provider.requests[0]).toMatchObject({
      system: '\ufffd',
      userTexts: ['a\ufffd \\ud83d \\\ufffd'],
      results: [{ data: '\ufffd' }],
    });
  });

  test('sends a placeholder for a blank message, and no empty instructions or tools', async () => {
    const provider = await startMockProvider([{ text: 'Yes?' }]);
    await ask(provider[adapter](), { messages: [{ role: 'user', text: ' ' }], instructions: '', tools: [] });
    expect(provider.requests[0]?.userTexts).toEqual(['(empty message)']);
    expect(provider.requests[0]?.raw).not.toMatch(/system|instructions|tool/);
  });

  test('returns no calls from a reply truncated by the output limit', async () => {
    const provider = await startMockProvider([
      { text: 'So', calls: [createOrderCall(), { name: 'x', args: '' }], stop: 'length' },
    ]);
    expect(await ask(provider[adapter]())).toMatchObject({ stop: 'length', text: 'So', calls: [] });
  });

  test('returns only the explanation of a refusal', async () => {
    const provider = await startMockProvider([
      { text: 'No.', calls: [createOrderCall()], stop: 'refusal' },
      { stop: 'refusal' },
    ]);
    const model = provider[adapter]();
    expect(await ask(model)).toMatchObject({ stop: 'refusal', content: [{ type: 'text', text: 'No.' }] });
    expect(await ask(model)).toMatchObject({ stop: 'refusal', content: [] });
  });

  test('sends images and PDFs from users and tools', async () => {
    const provider = await startMockProvider([{ text: 'Seen' }]);
    const files = (owner: string) => [
      createFile(`${owner}.png`, 'image/png'),
      createFile(`${owner}.pdf`, 'application/pdf'),
    ];
    const call = (id: string) => ({ type: 'tool-call' as const, id, name: 'scan', arguments: '{}' });
    const result = { success: true as const, data: null };
    const messages: Message[] = [
      { role: 'user', text: '', files: files('user') },
      { role: 'assistant', content: [call('a'), call('b')] },
      { role: 'tool', callId: 'a', name: 'scan', result, files: files('tool') },
      { role: 'tool', callId: 'b', name: 'scan', result },
    ];
    await ask(provider[adapter](), { messages });

    const [seen] = provider.requests;
    for (const { name } of [...files('user'), ...files('tool')]) expect(seen?.raw).toContain(btoa(name));
    expect(seen).toMatchObject({ step: 1, lastResults: [result, result] });
  });

  test('rejects an unsupported file by name, without a request', async () => {
    const provider = await startMockProvider([]);
    const messages: Message[] = [
      { role: 'user', text: 'Listen', files: [createFile('a.mp3', 'audio/mpeg')] },
    ];
    const error = await getFailure(provider[adapter](), { messages });
    expect(error).toMatchObject({ code: 'bad_request', message: expect.stringMatching(/a\.mp3.*PDF/) });
    expect(provider.requests).toEqual([]);
  });
});

test('replays a paused Claude turn unchanged', async () => {
  const provider = await startMockProvider([{ text: 'Searching', stop: 'pause' }, { text: 'Found' }]);
  const paused = await ask(provider.anthropic());
  expect(paused.stop).toBe('pause');
  expect((await ask(provider.anthropic(), { messages: appendReply(hello, paused) })).text).toBe('Found');
});

test('Claude thinking under changed instructions is reported as rejected reasoning', async () => {
  const provider = await startMockProvider([{ thinking: 'Hm', calls: [createOrderCall()] }]);
  const messages = appendReply(hello, await ask(provider.anthropic()));
  const error = await getFailure(provider.anthropic(), { messages, instructions: 'Changed.' });
  expect(error.code).toBe('reasoning_rejected');
});

test("Responses reports another model's reasoning as rejected, and drops item ids along with reasoning", async () => {
  const provider = await startMockProvider([
    { thinking: 'Hm', text: 'Looking', calls: [createOrderCall()] },
    { text: 'Done' },
  ]);
  const reply = await ask(provider.openai());
  const other = provider.openai({}, 'gpt-6-luna');
  expect((await getFailure(other, { messages: appendReply(hello, reply) })).code).toBe('reasoning_rejected');

  await ask(other, { messages: appendReply(hello, { ...reply, content: reply.content.slice(1) }) });
  expect(provider.requests[1]?.body.input[1]).toEqual({
    role: 'assistant',
    content: 'Looking',
    phase: 'commentary',
  });
});
