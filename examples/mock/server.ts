/** Lets the examples run without a key: a loopback server that speaks Anthropic's Messages API. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import { readTurn, replyEvents, type Reply, type Turn } from './messages';

export type Rules = (turn: Turn) => Reply;

/** The real SDK, pointed at a server that starts with the first request and takes `wordMs` for a word. */
export function createMockClient(rules: Rules, wordMs = 0): Anthropic {
  let origin: Promise<string> | undefined;
  return new Anthropic({
    apiKey: 'mock',
    authToken: null,
    baseURL: 'http://127.0.0.1',
    fetch: async (_url, init) => fetch(`${await (origin ??= listen(rules, wordMs))}/v1/messages`, init),
  });
}

/** The real SDK, answered as Anthropic answers when it is overloaded. */
export function overloadedClient(): Anthropic {
  const body = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
  return new Anthropic({
    apiKey: 'mock',
    authToken: null,
    baseURL: 'http://127.0.0.1',
    fetch: async () => Response.json(body, { status: 529, headers: { 'retry-after': '30' } }),
  });
}

async function listen(rules: Rules, wordMs: number): Promise<string> {
  const server = createServer(async (request, response) => {
    // Neither the server nor a kept connection may hold the process open.
    response.setHeader('connection', 'close');
    try {
      const body = (await json(request)) as Anthropic.MessageCreateParams;
      const events = [...replyEvents(body.model, rules(readTurn(body.messages)))];
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      for (const event of events) {
        if (wordMs && event.type === 'content_block_delta') await delay(wordMs);
        response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
      }
      response.end();
    } catch (error) {
      const { message, status = 400 } = error as Error & { status?: number };
      response.writeHead(status, { 'content-type': 'application/json' });
      response.end(
        JSON.stringify({
          type: 'error',
          error: { type: status === 400 ? 'invalid_request_error' : 'api_error', message },
        }),
      );
    }
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
