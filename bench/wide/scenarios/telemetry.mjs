import { once } from 'node:events';
import { createServer } from 'node:http';
import { runRepeatedly, measureMs } from '../../harness/timing.mjs';
import { SHORT } from '../../work/script.mjs';

export const description = 'short conversations, 12 at a time, with traces and metrics off and on';
export const usualSize = 6;
export const unit = 'conversations';

export async function measure({ size, setUp }) {
  let spanBytes = 0;
  const collector = createServer((request, response) =>
    request.on('data', ({ length }) => (spanBytes += length)).on('end', () => response.end()),
  );
  await once(collector.listen(0, '127.0.0.1').unref(), 'listening');
  const traces = { url: `http://127.0.0.1:${collector.address().port}/v1/traces` };

  const figures = {};
  for (const [side, telemetry] of Object.entries({ off: undefined, on: { traces, metrics: true } })) {
    const { run, workers } = await setUp({ workerOptions: { telemetry } });
    const [{ call }] = workers;
    const before = await call.getUsage();
    figures[`All, telemetry ${side}, ms`] = await measureMs(() => runRepeatedly(size, () => run(SHORT), 12));
    // Stopping sends the last spans, so that their export counts.
    await call.shutDown();
    figures[`Worker CPU, telemetry ${side}, ms`] = (await call.getUsage()).cpuMs - before.cpuMs;
  }
  collector.close();
  if (spanBytes === 0) throw new Error('The collector got no spans.');
  return figures;
}
