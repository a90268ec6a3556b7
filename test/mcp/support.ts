import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { mcpServer } from 'perdure/mcp';
import { Connections } from '../../src/agents/tool-source';

// Not the harness's: importing that starts Temporal's runtime, which only a worker's end stops again.
const cleanUps = [];
export const afterTest = (cleanUp) => cleanUps.push(cleanUp);
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

export const createDefinition = (name, more = {}) => ({ name, inputSchema: { type: 'object' }, ...more });
export const createTextBlock = (content) => ({ type: 'text', text: content });

/** A Streamable HTTP server with sessions. `list` is its tools, or a function of the cursor that gives a page. */
export async function startHttpServer(list, answer = (): object => ({ content: [createTextBlock('Done')] })) {
  const sessions = new Map();
  const state = { list, calls: [], intercept: undefined };
  const open = async () => {
    const mcp = new Server(
      { name: 'test', version: '1' },
      { capabilities: { tools: { listChanged: true } } },
    );
    mcp.setRequestHandler(ListToolsRequestSchema, ({ params }) =>
      Array.isArray(state.list) ? { tools: state.list } : state.list(params?.cursor),
    );
    mcp.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => {
      state.calls.push(params);
      return answer(params, extra);
    });
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await mcp.connect(transport);
    return transport;
  };
  const server = createServer(async (request, response) => {
    response.setHeader('connection', 'close');
    if (state.intercept?.(request, response)) return;
    const id = request.headers['mcp-session-id'];
    const transport = id ? sessions.get(id) : await open();
    if (transport) await transport.handleRequest(request, response);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const stop = () => {
    sessions.clear();
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    return closed;
  };
  afterTest(stop);
  const start = () => once(server.listen(port, '127.0.0.1'), 'listening');
  return Object.assign(state, { url: `http://127.0.0.1:${port}/mcp`, sessions, start, stop });
}

/** Connects to a server as a worker does. Returns its tools and the logged messages. */
export function connectTo(options) {
  const reports = [];
  const connections = new Connections((level, message) => reports.push(`${level}: ${message}`));
  afterTest(() => connections.close());
  const source = mcpServer({ name: 'shop', ...options });
  return { reports, connections, tools: () => connections.expand([source]) };
}

export function createTempDirectory() {
  const directory = realpathSync(mkdtempSync(path.join(tmpdir(), 'perdure-mcp-')));
  afterTest(() => rmSync(directory, { recursive: true }));
  return directory;
}

export function createStdioServer(directory = createTempDirectory()) {
  const journal = path.join(directory, 'journal.txt');
  writeFileSync(journal, '');
  const lines = () => readFileSync(journal, 'utf8').split('\n').filter(Boolean);
  return {
    options: {
      name: 'shop',
      command: process.execPath,
      args: [path.join(__dirname, 'stdio-server.js'), journal],
    },
    calls: () => lines().filter((line) => !line.startsWith('start')),
    pids: () => lines().flatMap((line) => (line.startsWith('start') ? Number(line.slice(6)) : [])),
  };
}

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
