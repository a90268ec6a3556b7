// Runs the samples of each page that its parent names, on the built package. One process, to save start-up time.
import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';
import { format } from 'node:util';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { loadModule, startWorker } from 'perdure/worker';

Runtime.install({ logger: new DefaultLogger('ERROR') });

async function runPage({ module, scripts }) {
  let printed = '';
  console.log = (...values) => (printed += `${format(...values)}\n`);
  process.env.PERDURE_TASK_QUEUE = randomUUID();
  const worker = module && (await startWorker({ agents: (await loadModule(module)).agents }));
  try {
    for (const script of scripts) await import(pathToFileURL(script));
    return printed;
  } finally {
    await worker?.stop();
  }
}

process.on('message', async (page) => process.send(await runPage(page).catch((error) => error.stack)));
