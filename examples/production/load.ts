import { setTimeout as delay } from 'node:timers/promises';
import { defineAgent, defineTool } from 'perdure';
import type { PerdureClient } from 'perdure/client';
import { z } from 'zod';
import { exampleModel } from '../model';

const reports = { running: 0, mostAtOnce: 0 };

const buildReport = defineTool({
  name: 'build_report',
  description: "Use to build the tenant's sales report.",
  input: z.object({}),
  effect: 'read',
  concurrency: 2,
  async run(_input, { context }) {
    reports.mostAtOnce = Math.max(reports.mostAtOnce, ++reports.running);
    await delay(300);
    reports.running--;
    return { tenant: context.tenant, orders: 41 };
  },
});

const { model } = exampleModel(({ results }) =>
  results.length > 0 ? 'Built.' : [{ name: 'build_report', input: {} }],
);

export const agents = [defineAgent({ name: 'reporter', model, tools: [buildReport] })];

export async function show(client: PerdureClient): Promise<void> {
  const nightly = Array.from({ length: 6 }, (_, index) =>
    client.run('reporter', 'Build the report.', { context: { tenant: `tenant-${index}` }, priority: 5 }),
  );
  const completed = (await Promise.all(nightly)).filter(({ status }) => status === 'completed');
  console.log(`${completed.length} reports, at most ${reports.mostAtOnce} at a time`);
}
