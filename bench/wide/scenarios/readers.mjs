import { runRepeatedly } from '../../harness/timing.mjs';
import { computeLagFigures, startStream } from '../read-stream.mjs';

export const description = 'readers of one streamed turn, in one process';
export const usualSize = 20;
export const unit = 'readers';

export async function measure({ size, setUp }) {
  const fixture = await setUp();
  const [worker] = fixture.workers;
  const before = await worker.call.getUsage();
  const read = await startStream(fixture.createChat());
  const readers = await runRepeatedly(size, () => read(), size);
  return {
    ...computeLagFigures(readers),
    'Worker CPU, ms': (await worker.call.getUsage()).cpuMs - before.cpuMs,
  };
}
