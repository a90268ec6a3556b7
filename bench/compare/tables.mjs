import { computeSpread } from '../harness/spread.mjs';
import { FIGURES } from './figures.mjs';
import { SIDES } from './sides.mjs';

/** One table for each server and variant, with a row for each figure that was measured. */
export function buildTables(trials) {
  const groups = Map.groupBy(trials, ({ server, variant }) => `${server} ${variant}`);
  return [...groups.values()]
    .map((groupTrials) => {
      const [{ server, variant }] = groupTrials;
      const rows = Object.keys(FIGURES).flatMap((figure) => createRow(figure, groupTrials));
      return { server, variant, rows };
    })
    .filter(({ rows }) => rows.length > 0);
}

function createRow(figure, allTrials) {
  const trials = allTrials.filter(({ figures }) => figure in figures);
  if (trials.length === 0) return [];
  const { label, higherIsBetter = false } = FIGURES[figure];
  const sides = Object.fromEntries(
    [...Map.groupBy(trials, ({ side }) => side)].map(([side, sideTrials]) => [
      side,
      computeSpread(sideTrials.map(({ figures }) => figures[figure])),
    ]),
  );
  const floorLead = computeLead(figure, sides.perdure?.median, sides.floor?.median);
  return {
    figure,
    label,
    higherIsBetter,
    roundCount: Math.max(...trials.map(({ round }) => round)),
    sides,
    lead: computeLead(figure, sides.perdure?.median, findBestPeerMedian(figure, sides)),
    overhead: floorLead && 1 / floorLead - 1,
  };
}

export function findBestPeerMedian(figure, sides) {
  const medians = Object.entries(sides).flatMap(([side, { median }]) => (SIDES[side].peer ? median : []));
  if (medians.length === 0) return undefined;
  return FIGURES[figure].higherIsBetter ? Math.max(...medians) : Math.min(...medians);
}

/** How many times better `value` is than `baseline`. Undefined if either is missing. */
export function computeLead(figure, value, baseline) {
  if (value === undefined || baseline === undefined) return undefined;
  return FIGURES[figure].higherIsBetter ? value / baseline : baseline / value;
}
