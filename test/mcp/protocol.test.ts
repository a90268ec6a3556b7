import { serve } from '@hono/node-server';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { runTool } from 'perdure/testing';
import { afterTest, connectTo, createDefinition, createTextBlock, startHttpServer } from './support';

const ID = '1820447719305561123';
const getIdResult = () => ({
  content: [createTextBlock(`{"id":${ID},"count":2}`)],
  structuredContent: { id: JSON.rawJSON(ID), count: 2 },
});

/** A server of SDK 2, which speaks protocol 2026-07-28. `intercept` may answer a `tools/call` request. */
async function startModernServer(tools) {
  const state = { tools, intercept: undefined };
  const createHandler = () =>
    createMcpHandler(() => {
      const server = new Server(
        { name: 'test', version: '1' },
        { capabilities: { tools: { listChanged: true } } },
      );
      server.setRequestHandler('tools/list', () => ({ tools: state.tools }));
      server.setRequestHandler('tools/call', getIdResult);
      return server;
    });
  let handler = createHandler();
  const fetch = async (request) =>
    state.intercept && request.headers.get('mcp-method') === 'tools/call'
      ? state.intercept(await request.json())
      : handler.fetch(request);
  const server = serve({ fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  await once(server, 'listening');
  afterTest(async () => {
    await handler.close();
    server.close().closeAllConnections();
  });
  return Object.assign(state, {
    url: `http://127.0.0.1:${server.address().port}/mcp`,
    notifyToolsChanged: () => handler.notify.toolsChanged(),
    restart() {
      const previous = handler;
      handler = createHandler();
      return previous.close();
    },
  });
}

async function waitForToolCount(listTools, count) {
  for (let attempt = 0; attempt < 400 && (await listTools()).length !== count; attempt++) await delay(25);
  expect(await listTools()).toHaveLength(count);
}

describe('a long number in a result keeps its digits', () => {
  const tools = [createDefinition('get')];
  const stdioScript = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'a', version: '1' } },
      'tools/list': { tools: ${JSON.stringify(tools)} },
      'tools/call': { content: [], _meta: { padding: 'é'.repeat(100000) }, structuredContent: { id: JSON.rawJSON('${ID}'), count: 2 } },
    }[method];
    if (result) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
  })`;

  test.each([
    ['an event stream of SDK 1', async () => ({ url: (await startHttpServer(tools, getIdResult)).url })],
    ['a JSON response of SDK 2', async () => ({ url: (await startModernServer(tools)).url })],
    ['stdio', () => ({ command: process.execPath, args: ['-e', stdioScript] })],
  ])('over %s', async (_transport, getOptions) => {
    const [tool] = await connectTo(await getOptions()).tools();
    expect(await runTool(tool, {})).toEqual({ success: true, data: { id: ID, count: 2 } });
  });
});

test('arguments are normalized and checked, also with a pattern from another language', async () => {
  const properties = { code: { type: 'string', pattern: '^\\p{L}+\\-\\d\\_$' }, limit: { type: 'integer' } };
  const server = await startHttpServer([
    createDefinition('get', { inputSchema: { type: 'object', properties } }),
  ]);
  const [tool] = await connectTo({ url: server.url }).tools();
  for (const input of [{ code: 'é1' }, { Limit: 1 }, { limit: JSON.rawJSON(ID) }])
    expect((await runTool(tool, input)).error.error_type).toBe('invalid_arguments');
  await runTool(tool, { code: 'é-1_', limit: '25' });
  expect(server.calls.map((call) => call.arguments)).toEqual([{ code: 'é-1_', limit: 25 }]);
});

describe('protocol 2026-07-28', () => {
  test.each([-32020, -32022])('a write that gets error %d has not started', async (code) => {
    const server = await startModernServer([createDefinition('pay')]);
    const [tool] = await connectTo({ url: server.url }).tools();
    const error = { code, message: 'Rejected', data: { supported: ['2027-01-01'], requested: '2026-07-28' } };
    server.intercept = ({ id }) => Response.json({ jsonrpc: '2.0', id, error }, { status: 400 });
    expect((await runTool(tool, {})).error.error_type).toBe('not_started');
    server.intercept = undefined;
    expect((await runTool(tool, {})).success).toBe(true);
  });

  test('a change of the tools is received, also after the subscription has ended', async () => {
    const server = await startModernServer([createDefinition('a')]);
    const { tools } = connectTo({ url: server.url });
    await waitForToolCount(tools, 1);
    server.tools.push(createDefinition('b'));
    server.notifyToolsChanged();
    await waitForToolCount(tools, 2);
    await server.restart();
    server.tools.push(createDefinition('c'));
    await waitForToolCount(tools, 3);
    server.tools.pop();
    server.notifyToolsChanged();
    await waitForToolCount(tools, 2);
  });
});
