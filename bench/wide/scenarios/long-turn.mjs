import { LONG } from '../../work/script.mjs';
import { computeSlowdown } from '../slowdown.mjs';

export const description = 'one turn with an 8 KB result at each step, in a window of 128,000 tokens';
export const usualSize = 100;
export const unit = 'steps';

export async function measure({ size, setUp }) {
  const fixture = await setUp({
    agent: { model: { contextWindow: 128_000 }, tool: { maxResultChars: 9_000 } },
  });
  const shape = { ...LONG, rounds: size, resultBytes: 8_000, contextBytes: 0, summarised: 1, timeSteps: 1 };
  const { id, ms } = await fixture.run(shape);
  const arrivals = await fixture.model.call.getStepTimes();
  const steps = arrivals.slice(1).map((at, index) => at - arrivals[index]);
  const history = await fixture.measureHistory(id);
  return {
    'Turn, ms': ms,
    ...computeSlowdown(steps, 'Step'),
    'Runs and segments': history.runs,
    'History of all, KB': history.kb,
    "Largest run's history, KB": history.largestRunKb,
    'Whole transcript from a cold worker, ms': await fixture.readColdTranscript(id, 2 * size + 2),
  };
}
