/** npm run web-chat: Temporal, a worker, and a web server of one's own with the gateway mounted in it. */
import path from 'node:path';
import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { connect } from 'perdure/client';
import { createGateway } from 'perdure/gateway';
import { startEmbeddedServer, startWorker } from 'perdure/worker';
import agents, { notice } from './agents';

async function main(): Promise<void> {
  console.log(notice);
  const { address } = await startEmbeddedServer();
  const worker = await startWorker({ address, agents });
  const gateway = createGateway({
    client: await connect({ address }),
    agents: ['refunds'],
    // Every visitor is an operator, which suits loopback only. A real site passes jwt(…) or its own function.
    authenticate: 'none',
    basePath: '/api',
  });

  const app = new Hono()
    .all('/api/*', ({ req }) => gateway.fetch(req.raw))
    .use(serveStatic({ root: path.join(__dirname, 'page/dist') }));
  const port = Number(process.env.PORT ?? 8781);
  serve({ fetch: app.fetch, hostname: '127.0.0.1', port }, (at) =>
    console.log(`Open http://127.0.0.1:${at.port}`),
  );

  // Ctrl-C stops the worker.
  await worker.finished;
  process.exit();
}

void main();
