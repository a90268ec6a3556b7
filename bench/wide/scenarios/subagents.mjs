import { randomUUID } from 'node:crypto';
import { measureMs } from '../../harness/timing.mjs';
import { getText } from '../../sides/perdure/client.mjs';
import { createQuestion, PLAIN } from '../../work/script.mjs';

export const description = 'one reply that calls many subagents, each of which makes one tool call';
export const usualSize = 5;
export const unit = 'subagents';

export async function measure({ size, setUp }) {
  const { client, measureHistory } = await setUp({
    workerModule: 'wide/feature-worker.mjs',
    agent: { subagent: 'lead' },
  });
  const id = randomUUID();
  const { message, check } = createQuestion({ ...PLAIN, rounds: 1, subagents: size });
  let result;
  const ms = await measureMs(async () => (result = await client.run('lead', message, { id })));
  check(getText(result));
  if (result.toolCalls !== 2 * size) throw new Error(`Counted ${result.toolCalls} calls, not ${2 * size}.`);
  return { 'Turn, ms': ms, 'History with the subagents, KB': (await measureHistory(id)).kb };
}
