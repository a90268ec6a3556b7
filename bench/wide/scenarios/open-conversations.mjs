import { runRepeatedly, measureMs } from '../../harness/timing.mjs';
import { median } from '../../libraries/index.mjs';
import { PLAIN } from '../../work/script.mjs';

export const description = 'idle conversations of 20 KB each';
export const usualSize = 100;
export const unit = 'open';

export async function measure({ size, setUp }) {
  const fixture = await setUp();
  const [worker] = fixture.workers;
  const chats = Array.from({ length: size }, fixture.createChat);
  const before = await worker.call.getUsage();
  const open = (index) => fixture.send(chats[index], { ...PLAIN, contextBytes: 20_000 });
  const openingMs = await measureMs(() => runRepeatedly(size, open, 24));
  const after = await worker.call.getUsage();
  const nextTurns = await runRepeatedly(Math.min(size, 9), (index) => fixture.send(chats[index], PLAIN));
  return {
    'Opening all, ms': openingMs,
    'Next turn of the oldest, ms': median(nextTurns),
    'Worker memory, MB': after.residentMb,
    'Of that, added by them, MB': after.residentMb - before.residentMb,
  };
}
