import { once } from 'node:events';
import { createServer } from 'node:http';
import { runRepeatedly, measureMs } from '../../harness/timing.mjs';
import { SHORT } from '../../work/script.mjs';

export const description = 'short conversations, 12 at a time, as the first model starts to answer 503';
export const usualSize = 6;
export const unit = 'conversations';

export async function measure({ size, setUp }) {
  let rejectedCount = 0;
  const down = createServer((request, response) => {
    rejectedCount++;
    request.resume().on('end', () => response.writeHead(503).end());
  });
  await once(down.listen(0, '127.0.0.1').unref(), 'listening');
  // A warm-up would open the worker's circuit breaker.
  const { run } = await setUp({
    workerModule: 'wide/feature-worker.mjs',
    agent: { downUrl: `http://127.0.0.1:${down.address().port}/v1` },
    warmup: 0,
  });
  const all = () => measureMs(() => runRepeatedly(size, () => run(SHORT), 12));
  const figures = { 'Outage new, cold worker, ms': await all(), 'Outage known, ms': await all() };
  down.close();
  if (rejectedCount === 0) throw new Error('The first model was never called.');
  return { ...figures, 'Requests to the model that is down': rejectedCount };
}
