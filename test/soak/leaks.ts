import type { Sample } from './probed-command';

/** Memory is sampled at rest after each. */
export const BATCHES = 10;
/** Resident memory also varies with the allocator and the garbage collector. */
const ALLOWED_GROWTH_MB = { heapMb: 5, residentMb: 50 };
const NAMES = { heapMb: 'heap', residentMb: 'resident' };
/** For what is opened once, on first use. */
const SPARE_DESCRIPTORS = 3;

/** Compares the last two samples with the third and fourth, by which the caches are full. */
export function analyzeMemory(name: string, samples: Sample[]) {
  const statistics: Record<string, string> = {};
  const growth: string[] = [];
  for (const [metric, allowed] of Object.entries(ALLOWED_GROWTH_MB)) {
    const sizes = samples.map((sample) => sample[metric]);
    const growthMb = (sizes.at(-1) + sizes.at(-2) - sizes[2] - sizes[3]) / 2;
    statistics[`${name} ${NAMES[metric]}, MB`] =
      `${sizes.map(Math.round).join(' ')} (growth ${growthMb.toFixed(1)})`;
    if (growthMb > allowed)
      growth.push(`${NAMES[metric]} grew by ${growthMb.toFixed(1)} MB; ${allowed} are allowed`);
  }
  return { statistics, growth };
}

export function findLeakedHandles(before: Sample, after: Sample): string[] {
  const count = ({ handles }: Sample, type: string) => handles.filter((handle) => handle === type).length;
  const leaks = [...new Set(after.handles)]
    .filter((type) => count(after, type) > count(before, type))
    .map((type) => `${count(after, type)} of ${type}, for ${count(before, type)} before the load`);
  if (after.descriptors > before.descriptors + SPARE_DESCRIPTORS)
    leaks.push(`${after.descriptors} file descriptors, for ${before.descriptors} before the load`);
  return leaks;
}
