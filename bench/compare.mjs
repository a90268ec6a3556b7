import { readOptions } from './compare/options.mjs';
import { planTrials } from './compare/plan.mjs';
import { printReport } from './compare/report.mjs';
import { buildBundle, SIDES } from './compare/sides.mjs';
import { buildSummary } from './compare/summary.mjs';
import { buildTables } from './compare/tables.mjs';
import { runTrial } from './compare/trial.mjs';
import { withCleanup } from './harness/cleanup.mjs';
import { installPackages } from './harness/install.mjs';
import { describeMachine, writeJson } from './harness/output.mjs';
import { startProcess } from './harness/process.mjs';
import { measureMs } from './harness/timing.mjs';

const { options, explicitOptions } = readOptions();
const machine = describeMachine();
const versions = {};
const { trials, skipNotices } = planTrials(options, explicitOptions);
const sides = [...new Set(trials.map(({ side }) => side))];
if (sides.some((side) => SIDES[side].peer)) installPackages('peers');

await withCleanup(async (register) => {
  const model = await register(startProcess('work/mock-model.mjs'));
  const bundles = await Promise.all(sides.map((side) => buildBundle(side, model.info.url)));

  for (const [index, trial] of trials.entries()) {
    const { side, server, variant, round, workloads } = trial;
    const durationMs = await measureMs(async () => {
      try {
        const codePath = bundles[sides.indexOf(side)];
        versions[side] = await runTrial(trial, { model, codePath });
      } catch (error) {
        console.error(error);
        trial.error = error.message;
        process.exitCode = 1;
      }
    });
    console.error(
      `${index + 1}/${trials.length} round ${round}, ${server}, ${variant}, ${side} (${workloads}): ${(durationMs / 1_000).toFixed(1)} s`,
    );
  }
});

const tables = buildTables(trials);
const run = { machine, versions, options, tables, summary: buildSummary(tables), skipNotices, trials };
printReport(run);
if (options.json) writeJson(options.json, run);
