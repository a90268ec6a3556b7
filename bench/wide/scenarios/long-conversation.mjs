import { runRepeatedly } from '../../harness/timing.mjs';
import { sum } from '../../libraries/index.mjs';
import { PLAIN } from '../../work/script.mjs';
import { computeSlowdown } from '../slowdown.mjs';

export const description = 'turns of 1 KB with no tool call, in a window of 32,000 tokens';
export const usualSize = 300;
export const unit = 'turns';

export async function measure({ size, setUp }) {
  const fixture = await setUp({ agent: { model: { contextWindow: 32_000 } } });
  const chat = fixture.createChat();
  const times = await runRepeatedly(size, () => fixture.send(chat, { ...PLAIN, contextBytes: 1_000 }));
  const history = await fixture.measureHistory(chat.id);
  return {
    'All turns, ms': sum(times),
    ...computeSlowdown(times, 'Turn'),
    'Slowest turn, ms': Math.max(...times),
    'Runs and segments': history.runs,
    'History of all, KB': history.kb,
    "Largest run's history, KB": history.largestRunKb,
    'Whole transcript from a cold worker, ms': await fixture.readColdTranscript(chat.id, 2 * size),
  };
}
