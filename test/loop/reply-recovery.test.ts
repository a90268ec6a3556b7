import { scriptedModel } from 'perdure/testing';
import { createCallMarkerBuffer, hasUnparsedCall } from '../../src/activities/model/unparsed-call';
import { call, setUp, tool } from '../support/harness';

const CALL_JSON = '{"name":"erp_lookup","arguments":{"id":1}}';
const CALL_TEXT = `<tool_call>${CALL_JSON}</tool_call>`;

describe('a tool call written as text', () => {
  test.each([
    [CALL_TEXT, true],
    [`Let me check. ${CALL_TEXT}`, true],
    [`Checking.\n${CALL_TEXT}\nOne moment.`, true],
    ['<function=erp_lookup><parameter=id>1</parameter></function>', true],
    ['[TOOL_CALLS]erp_lookup[ARGS]{"id":1}', true],
    ['<tool_call>{"name":"invented"}</tool_call>', true],
    [`\`\`\`json\n[${CALL_JSON}]\n\`\`\``, true],
    ['{"name":"Ann","arguments":[]}', false],
    [`The format is:\n\`\`\`xml\n${CALL_TEXT}\n\`\`\``, false],
    ['A <tool_call> tag wraps a call to erp_lookup.', false],
    ['<tool_call> is a tag.', false],
  ])('%j: %s', (text, expected) => {
    const reply = { stop: 'complete', content: [{ type: 'text', text }] };
    expect(hasUnparsedCall(reply, { tools: [{ name: 'erp_lookup' }] })).toBe(expected);
    expect(hasUnparsedCall(reply, { tools: [] })).toBe(false);
  });

  test.each([
    [CALL_TEXT, ''],
    ['<table>', '<table>'],
  ])('%j streams as %j', (text, expected) => {
    const deltas = [];
    const buffer = createCallMarkerBuffer((delta) => deltas.push(delta));
    for (const character of text) buffer.addText(character);
    expect(deltas.join('')).toBe(expected);
    buffer.flush();
    expect(deltas.join('')).toBe(text);
  });

  test('is repaired once, and then fails the turn without running', async () => {
    const run = jest.fn(() => 'found');
    const script = [CALL_TEXT, 'Which id?', CALL_TEXT, CALL_TEXT].map((text) => ({ text }));
    const { chat, provider } = await setUp(script, { api: 'compatible', tools: [tool('erp_lookup', run)] });
    expect(await (await chat.send('Look it up')).result()).toMatchObject({ text: 'Which id?' });
    expect(provider.requests[1].userTexts.at(-1)).toContain('tool call as text');
    expect(await (await chat.send('1')).result()).toMatchObject({
      status: 'failed',
      error: { code: 'invalid_reply', message: expect.stringContaining('--tool-call-parser') },
    });
    expect(provider.requests).toHaveLength(4);
    expect(run).not.toHaveBeenCalled();
  });
});

test('reasoning that streamed before a lone closing tag is discarded', async () => {
  const hasStreamed = Promise.withResolvers<void>();
  const model = {
    ...scriptedModel([]),
    async generate(_request, { onText }) {
      onText('Plan');
      await hasStreamed.promise;
      onText('</think>The answer');
      const usage = { inputTokens: 1, outputTokens: 1, cacheReadTokens: 0, cacheWriteTokens: 0 };
      return { content: [{ type: 'text', text: 'The answer' }], stop: 'complete', vendorStop: 'stop', usage };
    },
  };
  const { chat } = await setUp([], { model });
  const turn = await chat.send('Hello', { stream: true });
  let text = '';
  for await (const event of turn.events()) {
    if (event.type === 'step-reset') text = text.slice(0, -event.discard);
    if (event.type === 'text-delta') text += event.text;
    if (text === 'Plan') hasStreamed.resolve();
  }
  expect(text).toBe('The answer');
});

describe('an unexplained HTTP 400', () => {
  const error = { status: 400, message: 'Anfrage abgelehnt' };
  const isSummaryRequest = (seen) => seen.system.includes('running summary');

  test('leads to compaction if a shorter request is accepted', async () => {
    const { chat, provider } = await setUp(
      (seen) => {
        if (seen.raw.length > 6_000) return { error };
        if (isSummaryRequest(seen)) return { text: '<think>Scheme</think>Read a page.' };
        return seen.raw.includes('Read a page.') ? { text: 'Done' } : { calls: [call('read_page', {})] };
      },
      { api: 'compatible', tools: [tool('read_page', () => 'x'.repeat(7_000))] },
    );
    expect(await (await chat.send('Read')).result()).toMatchObject({ status: 'completed', text: 'Done' });
    expect(provider.requests.at(-1).raw).not.toContain('Scheme');
  });

  test('fails with its cause, and summarises nothing, if the size is not the cause', async () => {
    const { chat, provider } = await setUp(
      (seen) => (seen.raw.includes('forbidden') ? { error } : { text: 'y'.repeat(7_000) }),
      { api: 'compatible' },
    );
    await (await chat.send('First')).result();
    expect(await (await chat.send('forbidden')).result()).toMatchObject({
      error: { code: 'bad_request', message: expect.stringContaining(error.message) },
    });
    await (await chat.send('Third')).result();
    expect(provider.requests.filter(isSummaryRequest)).toEqual([]);
    expect(provider.requests.at(-1).userTexts).toEqual(['First', 'Third']);
  });
});
