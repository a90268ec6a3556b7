/** npm run example -- [name…]: runs those examples, or all, on a temporary server or at TEMPORAL_ADDRESS. */
import { randomUUID } from 'node:crypto';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { connect } from 'perdure/client';
import { startEmbeddedServer, startWorker } from 'perdure/worker';
import { exampleModel } from '../model';
import * as budgets from './budgets';
import * as fallback from './fallback';
import * as files from './files';
import * as load from './load';
import * as subagents from './subagents';

const EXAMPLES = new Map(Object.entries({ fallback, budgets, subagents, files, load }));

async function main(names: string[]): Promise<void> {
  const chosen = [...new Set(names.length > 0 ? names : EXAMPLES.keys())].map((name) => {
    const example = EXAMPLES.get(name);
    if (!example)
      throw new Error(`There is no example "${name}". Choose from ${[...EXAMPLES.keys()].join(', ')}.`);
    return { name, agents: example.agents, show: example.show };
  });
  console.log(exampleModel(() => '').notice);
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const server = process.env.TEMPORAL_ADDRESS ? undefined : await startEmbeddedServer();
  const place = { address: server?.address, taskQueue: `example-${randomUUID()}` };
  const worker = await startWorker({ ...place, agents: chosen.flatMap(({ agents }) => [...agents]) });
  const client = await connect(place);
  for (const { name, show } of chosen) {
    console.log(`\n# ${name}`);
    await show(client);
  }
  await client.close();
  await worker.stop();
  await server?.stop();
}

main(process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
