// Appends each start and each call to the file that its argument names.
const { appendFileSync } = require('node:fs');
const { Server } = require('@modelcontextprotocol/sdk/server/index.js');
const { StdioServerTransport } = require('@modelcontextprotocol/sdk/server/stdio.js');
const { CallToolRequestSchema, ListToolsRequestSchema } = require('@modelcontextprotocol/sdk/types.js');

const appendLine = (line) => appendFileSync(process.argv[2], `${line}\n`);
appendLine(`start ${process.pid}`);
console.error(`Starting with ${process.env.SHOP_TOKEN}`);

const server = new Server({ name: 'shop', version: '1' }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: ['pay', 'crash'].map((name) => ({ name, inputSchema: { type: 'object' } })),
}));
server.setRequestHandler(CallToolRequestSchema, ({ params: { name } }) => {
  appendLine(name);
  if (name === 'crash') process.exit(1);
  return { content: [{ type: 'text', text: 'Paid' }] };
});
void server.connect(new StdioServerTransport());
