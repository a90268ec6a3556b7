import { PLAIN } from '../../work/script.mjs';

export const description = 'one reply with many calls of 50 ms, to a tool that runs 4 at a time';
export const usualSize = 20;
export const unit = 'calls';

const [SLOTS, TOOL_MS] = [4, 50];

export async function measure({ size, setUp }) {
  const { run } = await setUp({ agent: { toolCount: 1, tool: { concurrency: SLOTS, quick: false } } });
  const { ms } = await run({ ...PLAIN, rounds: 1, callsPerRound: size, toolMs: TOOL_MS });
  const minMs = Math.ceil(size / SLOTS) * TOOL_MS;
  if (ms < minMs) throw new Error(`The turn took ${ms} ms, so the limit did not hold.`);
  return { 'Turn, ms': ms, 'Above the minimum, ms': ms - minMs };
}
