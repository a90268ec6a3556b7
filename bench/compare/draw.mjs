import { formatNumber } from '../harness/output.mjs';
import { parseHTML, Plot } from '../libraries/plot.mjs';

const PANEL = { width: 440, height: 130 };
const CAPTION_HEIGHT = 30;
const BAR_STYLES = {
  perdure: { name: 'Perdure', color: '#2563eb' },
  floor: { name: 'Bare loop', color: '#d1d5db' },
  'ai-sdk': { name: '@temporalio/ai-sdk', color: '#8b95a5' },
  'openai-agents': { name: '@temporalio/openai-agents', color: '#8b95a5' },
};

/** A panel for each figure, in two columns. Bars start at zero. */
export function drawChart({ server, variant, rows }, { machine }) {
  const { document } = parseHTML('<html></html>');
  const panels = rows.map((row, index) => {
    const [x, y] = [(index % 2) * PANEL.width, Math.floor(index / 2) * PANEL.height];
    return `<g transform="translate(${x} ${y})">${drawPanel(row, document)}</g>`;
  });
  const [width, height] = [2 * PANEL.width, Math.ceil(rows.length / 2) * PANEL.height + CAPTION_HEIGHT];
  const caption = `Medians of ${rows[0].roundCount} round(s); lines span minimum to maximum. ${server} server, ${variant} variant, Node ${machine.node}, ${machine.cores} cores.`;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" color="#111827">
<rect width="100%" height="100%" fill="white"/>
${panels.join('\n')}
<text x="10" y="${height - 10}" font-family="system-ui, sans-serif" font-size="11" fill="#4b5563">${caption}</text>
</svg>
`;
}

function drawPanel({ label, higherIsBetter, sides }, document) {
  const bars = Object.entries(sides).map(([side, spread]) => ({ ...BAR_STYLES[side], ...spread }));
  const title = `${label} (${higherIsBetter ? 'more' : 'less'} is better)`;
  return Plot.plot({
    document,
    ...PANEL,
    marginTop: 32,
    marginRight: 60,
    marginBottom: 8,
    marginLeft: 175,
    style: { fontSize: '11px' },
    x: { axis: null, zero: true },
    y: { domain: bars.map(({ name }) => name), label: null, tickSize: 0 },
    marks: [
      Plot.barX(bars, { x: 'median', y: 'name', fill: 'color' }),
      Plot.ruleY(bars, { x1: 'min', x2: 'max', y: 'name' }),
      Plot.text(bars, {
        x: 'max',
        y: 'name',
        text: ({ median }) => formatNumber(median),
        textAnchor: 'start',
        dx: 5,
      }),
      Plot.text([title], { frameAnchor: 'top-left', dx: -165, dy: -20, fontSize: 13, fontWeight: 'bold' }),
    ],
  }).outerHTML;
}
