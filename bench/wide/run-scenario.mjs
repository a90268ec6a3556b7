import { withCleanup } from '../harness/cleanup.mjs';
import { computeSpread } from '../harness/spread.mjs';
import { setUpFixture } from './fixture.mjs';

/** One table for each server. Every size of every round gets a fresh server and worker. */
export async function runScenario(name, options) {
  const scenario = await import(`./scenarios/${name}.mjs`);
  const usual = scenario.usualSize && Math.ceil(scenario.usualSize * options.scale);
  const sizes = usual ? [usual, 10 * usual] : (scenario.sizes ?? [undefined]);
  const tables = [];

  for (const server of options.servers ?? scenario.servers ?? ['tuned']) {
    const samples = sizes.map(() => []);
    for (let round = 0; round < options.rounds; round++) {
      for (const [index, size] of sizes.entries()) {
        const figures = await withCleanup((register) =>
          scenario.measure({
            size,
            setUp: (overrides) => setUpFixture(register, { ...options, server, ...overrides }),
          }),
        );
        samples[index].push(figures);
      }
    }
    const rows = Object.keys(samples[0][0]).map((label) => {
      const bySize = samples.map((rounds) => computeSpread(rounds.map((figures) => figures[label])));
      return { label, bySize, growth: usual && bySize[1].median / bySize[0].median };
    });
    tables.push({ name, description: scenario.description, unit: scenario.unit, server, sizes, rows });
  }
  return tables;
}
