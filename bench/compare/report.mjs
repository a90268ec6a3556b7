import { formatNumber, formatRatio, printMachine, printTable } from '../harness/output.mjs';
import { formatSpread } from '../harness/spread.mjs';
import { SIDES } from './sides.mjs';
import { DOLLARS_PER_MILLION_ACTIONS } from './summary.mjs';

export function printReport({ machine, versions, options, tables, summary, skipNotices, trials }) {
  console.log();
  printMachine(machine);
  for (const [side, packages] of Object.entries(versions)) {
    const packageVersions = Object.entries(packages).map((pair) => pair.join(' '));
    console.log(`${side}: ${packageVersions.join(', ')}`);
  }
  tables.forEach(printDetails);
  if (summary.length > 0) printSummary(summary);
  if (options.profile) console.log('The profiler slowed Perdure and the floor: do not quote these figures.');
  for (const notice of skipNotices) console.log(notice);
  for (const { side, server, variant, round, error } of trials) {
    if (error)
      console.log(`FAILED, so figures are missing: ${side}, ${server}, ${variant}, round ${round}: ${error}`);
  }
}

function printDetails({ server, variant, rows }) {
  const sideNames = Object.keys(SIDES).filter((side) => rows.some(({ sides }) => side in sides));
  const hasFloor = sideNames.includes('floor');
  printTable(
    `${server} server, ${variant} variant: median (minimum–maximum)`,
    ['', 'Rounds', ...sideNames, 'Lead', ...(hasFloor ? ['Over floor'] : [])],
    rows.map(({ label, roundCount, sides, lead, overhead }) => [
      label,
      roundCount,
      ...sideNames.map((side) => formatSpread(sides[side])),
      formatRatio(lead),
      ...(hasFloor ? [formatOverhead(overhead)] : []),
    ]),
  );
}

function formatOverhead(overhead) {
  return overhead === undefined ? '' : `${overhead > 0 ? '+' : ''}${Math.round(100 * overhead)}%`;
}

function printSummary(summary) {
  printTable(
    `Summary: medians, the lead over the better peer, and dollars at $${DOLLARS_PER_MILLION_ACTIONS} a million actions`,
    ['Setup', 'Figure', 'Perdure', 'AI SDK', 'OpenAI Agents', 'Lead', '$ a turn: Perdure / peer'],
    summary.map(({ setup, label, perdure, aiSdk, openaiAgents, lead, dollars }) => [
      setup,
      label,
      ...[perdure, aiSdk, openaiAgents].map((value) => (value === undefined ? '' : formatNumber(value))),
      formatRatio(lead),
      dollars.map((value) => value.toFixed(5)).join(' / '),
    ]),
  );
}
