import { pMap } from '../libraries/index.mjs';

/** Milliseconds on a clock that all processes of a machine share. */
export function getTimeMs() {
  return Number(process.hrtime.bigint() / 1_000n) / 1_000;
}

export async function measureMs(action) {
  const start = getTimeMs();
  await action();
  return getTimeMs() - start;
}

/** The results of `count` calls of `action(index)`, with at most `concurrency` of them at once. */
export function runRepeatedly(count, action, concurrency = 1) {
  return pMap(Array(count).keys(), action, { concurrency });
}
