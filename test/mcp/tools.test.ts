import { setTimeout as delay } from 'node:timers/promises';
import { mcpServer } from 'perdure/mcp';
import { runTool } from 'perdure/testing';
import { connectTo, startHttpServer, createDefinition, createTextBlock } from './support';

const getErrorTypes = (results) => results.map(({ error }) => error?.error_type);
const getNames = (tools) => tools.map(({ name }) => name);

describe('the list of tools', () => {
  test('follows pages, and gives every tool a safe name that depends on no other', async () => {
    const long = 'x'.repeat(70);
    const pages = [
      ['a.b', 'a_b'],
      ['a/b', `${long}1`],
      [`${long}2`, 'a_b', 'naïve'],
    ];
    const server = await startHttpServer((cursor = '0') => ({
      tools: pages[cursor].map((name) => createDefinition(name)),
      nextCursor: cursor < 2 ? String(Number(cursor) + 1) : undefined,
    }));
    const tools = await connectTo({ url: server.url }).tools();
    expect(new Set(getNames(tools)).size).toBe(6);
    expect(getNames(tools)).toContain('shop_a_b');
    for (const each of tools) {
      expect(each.name).toMatch(/^shop_[\w-]{1,59}$/);
      await runTool(each, {});
    }
    expect(getNames(server.calls).sort()).toEqual([...new Set(pages.flat())].sort());
    const [alone] = await connectTo({ url: server.url, only: ['a/b'] }).tools();
    expect(getNames(tools)).toContain(alone.name);
  });

  test('stops at a repeated cursor, and fails on unbounded pagination', async () => {
    const repeating = await startHttpServer(() => ({ tools: [createDefinition('a')], nextCursor: 'same' }));
    expect(getNames(await connectTo({ url: repeating.url }).tools())).toEqual(['shop_a']);
    const endless = await startHttpServer((cursor = '0') => ({
      tools: [],
      nextCursor: `${Number(cursor) + 1}`,
    }));
    const { tools, reports } = connectTo({ url: endless.url, connectTimeout: '50s' });
    expect(await tools()).toEqual([]);
    expect(reports).toEqual([expect.stringMatching(/pagination did not terminate/)]);
  });

  test('omits and reports an invalid schema and tools over the size limit', async () => {
    const broken = { type: 'object', properties: { a: { $ref: '#/nowhere' } } };
    const server = await startHttpServer([
      createDefinition('a', { inputSchema: broken }),
      createDefinition('b'),
      createDefinition('c', { description: 'c'.repeat(500_000) }),
    ]);
    const { tools, reports } = connectTo({ url: server.url });
    expect(getNames(await tools())).toEqual(['shop_b']);
    expect(reports).toEqual([expect.stringMatching(/"a" that is omitted/), expect.stringMatching(/"only"/)]);
  });

  test("is overridden by the agent's own tool of the same name", async () => {
    const { url } = await startHttpServer([createDefinition('a'), createDefinition('b')]);
    const own = { name: 'shop_a' };
    const tools = await connectTo({ url }).connections.expand([mcpServer({ name: 'shop', url }), own]);
    expect(tools).toEqual([expect.objectContaining({ name: 'shop_b' }), own]);
  });

  test('is read again when the server says that it has changed', async () => {
    const server = await startHttpServer([createDefinition('a')], async (_call, { sendNotification }) => {
      server.list = [createDefinition('a'), createDefinition('b')];
      await sendNotification({ method: 'notifications/tools/list_changed' });
      return { content: [] };
    });
    const { tools } = connectTo({ url: server.url });
    await runTool((await tools())[0], {});
    for (let look = 0; look < 500 && (await tools()).length < 2; look++) await delay(20);
    expect(getNames(await tools())).toEqual(['shop_a', 'shop_b']);
  });
});

describe('settings', () => {
  const hinted = [
    createDefinition('a', { annotations: { readOnlyHint: true } }),
    createDefinition('b', { annotations: { idempotentHint: true } }),
    createDefinition('c'),
  ];

  test.each([
    [{}, ['write', 'write', 'write']],
    [{ approval: true, effect: 'read' }, ['read gated', 'read gated', 'read gated']],
    [{ trustHints: true, writes: { approval: true } }, ['read', 'idempotent gated', 'write gated']],
    [
      { trustHints: true, tools: { a: { effect: 'write', approval: true } } },
      ['write gated', 'idempotent', 'write'],
    ],
  ])('%j gives %j', async (options, expected) => {
    const tools = await connectTo({ url: (await startHttpServer(hinted)).url, ...options }).tools();
    expect(tools.map(({ effect = 'write', approval }) => effect + (approval ? ' gated' : ''))).toEqual(
      expected,
    );
  });

  test('approval on a misspelt tool name withholds the tools that are not named', async () => {
    const { url } = await startHttpServer([createDefinition('pay'), createDefinition('look')]);
    const { tools, reports } = connectTo({
      url,
      tools: { pya: { approval: true }, look: { effect: 'read' } },
    });
    expect(getNames(await tools())).toEqual(['shop_look']);
    expect(reports).toEqual([expect.stringMatching(/^error: .*no tool "pya"\. It has "look", "pay"/)]);
  });

  test.each([
    [{}, /Give a "command"/],
    [{ command: 'x', aproval: true }, /aproval/],
    [{ command: 'x', tools: { a: { efect: 'read' } } }, /efect/],
    [{ command: 'x', timeout: 'soon' }, /timeout must be a duration/],
    [{ command: 'x', name: 'my_shop' }, /1 to 24 letters/],
    [{ url: 'localhost:3000' }, /must start with http/],
    [{ url: 'http://me:password@127.0.0.1' }, /Put credentials in "headers"$/],
  ])('%j is rejected', (options, message) => {
    expect(() => mcpServer({ name: 'shop', ...options })).toThrow(message);
  });
});

describe('a result', () => {
  const row = { total: 3 };
  const resultOf = async (answer, more = {}) => {
    const { url } = await startHttpServer([createDefinition('a', more)], () => ({ content: [], ...answer }));
    return runTool((await connectTo({ url }).tools())[0], {});
  };

  test.each([
    [{ content: [createTextBlock('One'), createTextBlock('Two')] }, 'One\nTwo'],
    [{ structuredContent: row }, row],
    [{ content: [createTextBlock(JSON.stringify(row, null, 2))], structuredContent: row }, row],
    [{ content: [createTextBlock('Found')], structuredContent: { content: 'Found' } }, 'Found'],
    [
      { content: [createTextBlock('Found')], structuredContent: row },
      { text: 'Found', structured: row },
    ],
    [{ content: [{ type: 'resource_link', name: 'A', uri: 'shop://a' }] }, '[Link to A: shop://a]'],
    [{ content: [{ type: 'resource', resource: { uri: 'shop://a', text: 'Hi' } }] }, '[shop://a]\nHi'],
    [
      { content: [{ type: 'audio', mimeType: 'audio/wav', data: 'AAAA' }] },
      expect.stringMatching(/^\[Left out: 3 bytes of audio\/wav/),
    ],
  ])('%j keeps its meaning', async (answer, data) => {
    expect(await resultOf(answer)).toEqual({ success: true, data });
  });

  test.each([
    [{ content: [createTextBlock('No such order')] }, 'No such order'],
    [{ structuredContent: row }, '{"total":3}'],
    [{ content: [createTextBlock('Too many')], structuredContent: row }, 'Too many\n{"total":3}'],
  ])('%j stays an error when it is flagged as one', async (answer, message) => {
    const error = {
      error_type: 'outcome_unknown',
      message: expect.stringContaining(`"${message}"`),
      retry_suggested: false,
    };
    expect(await resultOf({ ...answer, isError: true })).toEqual({ success: false, error });
  });

  test('that breaks its own output schema is not reported as a rejected call', async () => {
    const outputSchema = { type: 'object', required: ['id'] };
    expect(await resultOf({ structuredContent: row }, { outputSchema })).toEqual({
      success: true,
      data: row,
    });
  });
});

describe('a failed write', () => {
  test.each([
    [401, 'unauthorized'],
    [404, 'unavailable'],
    [429, 'rate_limited'],
    [502, 'outcome_unknown'],
  ])('with HTTP %i is %s', async (status, type) => {
    const server = await startHttpServer([createDefinition('pay')]);
    const [pay] = await connectTo({ url: server.url }).tools();
    server.intercept = (_request, response) => response.writeHead(status).end();
    expect(getErrorTypes([await runTool(pay, {})])).toEqual([type]);
  });

  test('has an unknown outcome after an internal error, a timeout or a broken stream', async () => {
    const server = await startHttpServer(
      [createDefinition('a'), createDefinition('b'), createDefinition('c')],
      async ({ name }, extra) => {
        if (name === 'a') throw new Error('The database went away');
        if (name === 'c') {
          await extra.sendNotification({
            method: 'notifications/progress',
            params: { progressToken: 0, progress: 1 },
          });
          setTimeout(server.stop, 100);
        }
        return new Promise(() => {});
      },
    );
    const tools = await connectTo({ url: server.url, tools: { b: { timeout: 200 } } }).tools();
    for (const [index, cause] of [/database went away/, /within 200 ms/, /"shop" failed/].entries()) {
      const error = { error_type: 'outcome_unknown', message: expect.stringMatching(cause) };
      expect(await runTool(tools[index], {})).toMatchObject({ error });
    }
  });

  test('does not run if the restarted server has changed the tool', async () => {
    const server = await startHttpServer([createDefinition('a', { annotations: { readOnlyHint: true } })]);
    const [before] = await connectTo({ url: server.url, trustHints: true }).tools();
    server.sessions.clear();
    server.list = [createDefinition('a')];
    expect(getErrorTypes([await runTool(before, {}), await runTool(before, {})])).toEqual([
      'unavailable',
      'not_started',
    ]);
    expect(server.calls).toEqual([]);
  });
});
