import { runRepeatedly, measureMs } from '../../harness/timing.mjs';
import { median, sum } from '../../libraries/index.mjs';
import { LONG } from '../../work/script.mjs';

export const description = 'four long conversations at once, over several workers';
export const sizes = [1, 2, 4];
export const unit = 'worker(s)';
export const servers = ['tuned', 'stock'];

export async function measure({ size, setUp }) {
  const fixture = await setUp({ workerCount: size });
  const before = await countTranscriptReads(fixture.workers);
  let turns;
  const ms = await measureMs(async () => (turns = await runRepeatedly(4, () => fixture.run(LONG), 4)));
  const after = await countTranscriptReads(fixture.workers);
  const [hits, misses] = [after.hits - before.hits, after.misses - before.misses];
  const histories = await Promise.all(turns.map(({ id }) => fixture.measureHistory(id)));
  return {
    'All four, ms': ms,
    'History of one, KB': median(histories.map(({ kb }) => kb)),
    'Cache misses, %': (100 * misses) / (hits + misses),
  };
}

async function countTranscriptReads(workers) {
  const reads = await Promise.all(workers.map(({ call }) => call.getTranscriptReads()));
  return { hits: sum(reads.map(({ hits }) => hits)), misses: sum(reads.map(({ misses }) => misses)) };
}
