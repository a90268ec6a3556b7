// The benchmark's tools, as a stdio MCP server. Its argument is their number.
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { TOOL_DESCRIPTION, TOOL_PARAMETERS, createToolNames } from '../work/agent.mjs';
import { lookUpRecord } from '../work/tool.mjs';

const tools = createToolNames(Number(process.argv[2])).map((name) => ({
  name,
  description: TOOL_DESCRIPTION,
  inputSchema: TOOL_PARAMETERS,
}));
const server = new Server({ name: 'records', version: '1' }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
server.setRequestHandler(CallToolRequestSchema, async ({ params }) => ({
  content: [{ type: 'text', text: await lookUpRecord(params.arguments) }],
}));
await server.connect(new StdioServerTransport());
