// The system behind the tools. It runs in the test's process, so its ledger outlives every worker.
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { startJsonServer } from '../support/json-server';

export type Backend = Awaited<ReturnType<typeof startBackend>>;

/** Only `crash` has the effect. The client cannot tell it from `drop`. */
export const FAILURE_MODES = ['refuse', 'busy', 'crash', 'drop'] as const;
export type FailureMode = (typeof FAILURE_MODES)[number];

export interface Effect {
  tool: string;
  /** Identifies the action. */
  op: string;
  /** The idempotency key, which identifies the call. */
  key: string;
  conversationId?: string;
  at: number;
}

const MCP_TOOLS = [
  { name: 'order', inputSchema: { type: 'object' } },
  { name: 'update', inputSchema: { type: 'object' }, annotations: { idempotentHint: true } },
];

export async function startBackend() {
  const ledger: Effect[] = [];
  const appliedKeys = new Set<string>();
  const fencedKeys = new Set<string>();
  const requestCounts = new Map<string, number>();
  /** One for each request for an effect. */
  const responses: string[] = [];
  /** One for each request from a `reconcile`. */
  const reconciliations: string[] = [];

  /** The requests for one `op` meet its `failures` in order, and later ones succeed. */
  function applyEffect({ failures = [], ...effect }): FailureMode | 'fenced' | 'applied' {
    const requestIndex = requestCounts.get(effect.op) ?? 0;
    requestCounts.set(effect.op, requestIndex + 1);
    const status = fencedKeys.has(effect.key) ? 'fenced' : (failures[requestIndex] ?? 'applied');
    if (status === 'applied' || status === 'crash') {
      ledger.push({ ...effect, at: Date.now() } as Effect);
      appliedKeys.add(effect.key);
    }
    responses.push(status);
    return status;
  }

  /** Reports `not_applied` only after fencing `key`, since a frozen or slow attempt may still arrive. */
  function resolveKey(key: string) {
    if (appliedKeys.has(key)) return { status: 'applied', data: key } as const;
    fencedKeys.add(key);
    return { status: 'not_applied' } as const;
  }

  async function handleMcpRequest(body, request: IncomingMessage, response: ServerResponse) {
    let status: string;
    const key = body.params?._meta?.['perdure/idempotencyKey'];
    if (body.method === 'tools/call') {
      const { op, ms, failures } = body.params.arguments;
      await delay(ms / 2);
      status = applyEffect({ tool: `shop_${body.params.name}`, op, key, failures });
      await delay(ms / 2);
      if (status === 'busy') return void response.writeHead(429).end();
      if (status === 'drop') return void response.destroy();
    }
    const server = new Server({ name: 'shop', version: '1' }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: MCP_TOOLS }));
    // As in most servers, `isError` does not say whether the call had its effect.
    server.setRequestHandler(CallToolRequestSchema, () => ({
      isError: status !== 'applied',
      content: [{ type: 'text', text: status === 'applied' ? key : 'The call failed.' }],
    }));
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    await server.connect(transport);
    await transport.handleRequest(request, response, body);
  }

  const server = await startJsonServer({
    '/effects': applyEffect,
    '/reconcile': ({ key }) => {
      const outcome = resolveKey(key);
      reconciliations.push(outcome.status);
      return outcome;
    },
    '/mcp': handleMcpRequest,
  });
  return { ...server, ledger, responses, reconciliations, applyEffect, resolveKey };
}
