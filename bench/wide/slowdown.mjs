import { mean } from '../libraries/index.mjs';

/** Means, so that the rare slow step (continue-as-new, compaction) counts. */
export function computeSlowdown(times, what) {
  const tenth = Math.ceil(times.length / 10);
  const [first, last] = [mean(times.slice(0, tenth)), mean(times.slice(-tenth))];
  return {
    [`${what} in the first tenth, ms`]: first,
    [`${what} in the last tenth, ms`]: last,
    'Last tenth over first': last / first,
  };
}
