import { formatNumber, formatRatio, printTable } from '../harness/output.mjs';
import { formatSpread } from '../harness/spread.mjs';

const MAX_ROW_COUNT = 8;

export function printScenario({ name, description, unit, server, sizes, rows }) {
  const hasGrowth = rows.some(({ growth }) => growth !== undefined);
  const head = sizes.map((size) => (size === undefined ? '' : `${formatNumber(size)} ${unit}`));
  printTable(
    `${name}, ${server} server: ${description}`,
    ['', ...head, ...(hasGrowth ? ['Growth'] : [])],
    rows.map(({ label, bySize, growth }) => [
      label,
      ...bySize.map(formatSpread),
      ...(hasGrowth ? [formatRatio(growth)] : []),
    ]),
  );
}

/** Prints the largest growth ratios, and the largest ratios of HTTP and the CLI to the library. */
export function printLargestRatios(tables) {
  const figures = tables.flatMap(({ name, rows = [] }) =>
    rows.map(({ label, bySize, growth }) => ({
      label: `${name}: ${label}`,
      median: bySize.at(-1).median,
      growth,
    })),
  );
  printRatios(
    'Largest growth at ten times the size',
    figures.map(({ label, growth }) => [label, growth]),
  );
  for (const interfaceName of ['HTTP', 'CLI']) {
    const suffix = `, ${interfaceName}, ms`;
    const ratios = figures
      .filter(({ label }) => label.endsWith(suffix))
      .map(({ label, median }) => {
        const baseline = figures.find((figure) => figure.label === label.replace(suffix, ', library, ms'));
        return [label, median / baseline?.median];
      });
    printRatios(`${interfaceName} over the library, at the largest size`, ratios);
  }
}

function printRatios(title, entries) {
  const rows = entries
    .filter(([, ratio]) => Number.isFinite(ratio))
    .sort(([, first], [, second]) => second - first)
    .slice(0, MAX_ROW_COUNT)
    .map(([label, ratio]) => [label, formatRatio(ratio)]);
  if (rows.length > 0) printTable(title, ['', 'Ratio'], rows);
}
