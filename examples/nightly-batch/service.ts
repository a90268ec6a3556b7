/** With a worker serving `agents.ts`: npx jiti examples/nightly-batch/service.ts [count] */
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { connect } from 'perdure/client';
import { z } from 'zod';

const reportSchema = z.object({
  id: z.string(),
  conversationId: z.string(),
  status: z.string(),
  output: z.unknown().optional(),
  cost: z.number().default(0),
});

async function main(count: number): Promise<void> {
  if (!Number.isInteger(count) || count < 1) throw new Error('The count must be an integer of 1 or more.');
  // By event id, because an event can arrive twice. A real service keeps them in its database.
  const reports = new Map<string, z.output<typeof reportSchema>>();
  const finished = Promise.withResolvers<void>();
  await using server = createServer((request, response) => {
    json(request)
      .then((body) => {
        const report = reportSchema.parse(body);
        if (!reports.has(report.id)) console.log(JSON.stringify(report));
        reports.set(report.id, report);
        response.writeHead(204, { connection: 'close' }).end();
        if (reports.size === count) finished.resolve();
      })
      .catch(() => response.writeHead(400).end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const context = { webhookUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };

  const template = await readFile(path.join(__dirname, '../invoice-extraction/invoice.txt'), 'utf8');
  const batchId = `batch-${Date.now()}`;
  await using client = await connect({ onWaiting: console.error });
  for (let index = 1; index <= count; index++) {
    const invoice = template.replace('2026-0917', `2026-${index}`);
    // The lowest priority, so that the batch does not delay conversations with people.
    await client.start('batch-extractor', invoice, { id: `${batchId}-${index}`, context, priority: 5 });
  }

  await finished.promise;
  const totalCost = reports.values().reduce((sum, { cost }) => sum + cost, 0);
  console.error(`Received ${reports.size} results, which cost $${totalCost.toFixed(4)}.`);
}

main(Number(process.argv[2] ?? 300)).catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
