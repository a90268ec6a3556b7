// The server of the web chat's browser tests: the example's page and tools, with tenants and a model that can be held.
import { once } from 'node:events';
import { createServer } from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { anthropic, defineAgent, defineSubagent, defineTool } from 'perdure';
import { connect } from 'perdure/client';
import { createGateway } from 'perdure/gateway';
import { startEmbeddedServer, startWorker } from 'perdure/worker';
import { z } from 'zod';
import { readTurn, replyEvents } from '../../examples/mock/messages';
import { tools } from '../../examples/web-chat/agents';
import { refundRules } from '../../examples/web-chat/mock-rules';

export const MARKUP = '<img src=x onerror="throw(1)"><script>throw(2)</script>';
const HELD_EVENT_INDEX = 8;

const creditAccount = defineTool({
  name: 'credit_account_with_a_long_tool_name',
  description: 'Credits the account. Use when the user asks for a credit.',
  input: z.object({ note: z.string() }),
  approval: { approver: 'user', preview: ({ note }) => `Credit $49.00 ${note}` },
  run: () => MARKUP,
});

/** Adds an approval for the customer, a subagent and markup to the example's rules. */
function chooseReply(turn) {
  if (turn.question.startsWith('Credit')) {
    if (turn.results.length > 0) return `Finished. ${MARKUP}`;
    const credit = { name: creditAccount.name, input: { note: `${MARKUP} ${turn.question}` } };
    const delegation = { name: 'delegate', input: { message: 'Credit it' } };
    return turn.question.includes('delegate') ? [credit, delegation] : [credit];
  }
  const reply = refundRules(turn);
  if (typeof reply === 'string' || reply[0].name !== 'ask_user') return reply;
  return [{ name: 'ask_user', input: { question: `Which day? ${MARKUP}`, choices: [MARKUP, 'Friday'] } }];
}

async function startModelServer() {
  let next = {};
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const { gate, isRejected } = next;
    next = {};
    try {
      if (isRejected) throw new Error(MARKUP);
      const events = [...replyEvents(body.model, chooseReply(readTurn(body.messages)))];
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      for (const [index, event] of events.entries()) {
        if (index === HELD_EVENT_INDEX) await gate;
        response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
      }
      response.end();
    } catch ({ message }) {
      response.writeHead(401, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ type: 'error', error: { type: 'authentication_error', message } }));
    }
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const baseURL = `http://127.0.0.1:${server.address().port}`;
  return {
    model: anthropic('mock', { baseURL, apiKey: 'mock' }),
    /** The next answer stops after a few words, until the returned function is called. */
    holdNextAnswer() {
      const { promise, resolve } = Promise.withResolvers();
      next = { gate: promise };
      return resolve;
    },
    rejectNextRequest: () => void (next = { isRejected: true }),
  };
}

/** The cookie `login=<tenant>.<user>` stands for a session. */
function authenticate({ headers }) {
  const [, tenant, user] = /login=(\w+)\.(\w+)/.exec(headers.get('cookie')) ?? [];
  return tenant && { tenant, user, rights: [user === 'operator' ? 'operate' : 'chat'] };
}

export async function startServer() {
  const { model, ...modelControls } = await startModelServer();
  const clerk = defineAgent({ name: 'clerk', model, tools: [creditAccount] });
  const delegate = defineSubagent({
    agent: clerk,
    name: 'delegate',
    description: 'Use to delegate a credit.',
  });
  const agent = defineAgent({ name: 'refunds', model, tools: [...tools, creditAccount, delegate] });
  const temporal = await startEmbeddedServer();
  const { address } = temporal;
  const worker = await startWorker({ address, agents: [agent, clerk] });
  const client = await connect({ address });
  const gateway = createGateway({ client, agents: ['refunds'], authenticate, basePath: '/api' });
  const app = new Hono()
    .all('/api/*', ({ req }) => gateway.fetch(req.raw))
    .use(serveStatic({ root: path.join(__dirname, '../../examples/web-chat/page/dist') }));
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  return {
    ...modelControls,
    origin: `http://127.0.0.1:${server.address().port}`,
    policyAnswer: refundRules({ question: 'What is the policy?', results: [] }),
    dropConnections: () => server.closeAllConnections(),
    async stop() {
      await gateway.close();
      server.close();
      await worker.stop();
      await temporal.stop();
    },
  };
}
