import { randomUUID } from 'node:crypto';
import { measureMs } from '../../harness/timing.mjs';
import { getText } from '../../sides/perdure/client.mjs';
import { AGENT } from '../../work/agent.mjs';
import { createQuestion, PLAIN } from '../../work/script.mjs';

export const description =
  'a turn of many steps, with no budget and with limits on tokens, money, calls and time';
export const usualSize = 5;
export const unit = 'steps';

const LIMITS = { tokens: 1e9, cost: 1_000, toolCalls: 1e6, time: '1h' };

export async function measure({ size, setUp }) {
  const budget = { turn: LIMITS, conversation: LIMITS };
  const { client, measureHistory } = await setUp({
    workerModule: 'wide/feature-worker.mjs',
    agent: { budget },
  });
  async function run(agent, rounds) {
    const id = randomUUID();
    const { message, check } = createQuestion({ ...PLAIN, rounds });
    const ms = await measureMs(async () => check(getText(await client.run(agent, message, { id }))));
    return { ms, kb: (await measureHistory(id)).kb };
  }
  await run('limited', 2);
  const [free, limited] = [await run(AGENT, size), await run('limited', size)];
  return {
    'Turn, no budget, ms': free.ms,
    'Turn, budget, ms': limited.ms,
    'History, no budget, KB': free.kb,
    'History, budget, KB': limited.kb,
  };
}
