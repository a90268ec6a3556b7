import { FIGURES } from './figures.mjs';
import { computeLead, findBestPeerMedian } from './tables.mjs';

/** Temporal Cloud's list price, before volume discounts. */
export const DOLLARS_PER_MILLION_ACTIONS = 50;

const STREAM_FIGURES = ['streamActions', 'firstTokenMs', 'lateFirstTokenMs'];
const QUICK_FIGURES = ['shortMs', 'longMs', 'shortActions'];

/** Each compares Perdure's `variant` with the peers' `peerVariant` on one server. Both default to ordinary. */
const COMPARISONS = [
  { setup: 'Redis', server: 'tuned', variant: 'redis', figures: [...STREAM_FIGURES, 'concurrentLagMs'] },
  { setup: 'No Redis', server: 'tuned', figures: STREAM_FIGURES },
  { setup: 'Default, stock', server: 'stock', figures: ['shortActions', 'slowActions'] },
  { setup: 'quick, stock', server: 'stock', variant: 'quick', figures: QUICK_FIGURES },
  {
    setup: 'The same, local peers',
    server: 'stock',
    variant: 'quick',
    peerVariant: 'quick',
    figures: QUICK_FIGURES,
  },
  {
    setup: 'Default, tuned',
    server: 'tuned',
    figures: ['perSecond', 'shortMs', 'longMs', 'cpuMs', 'peakMb', 'longKb'],
  },
  {
    setup: 'Default, tuned',
    server: 'tuned',
    figures: ['airlineTurnsPerSecond', 'airlineCpuMs', 'airlineActions'],
  },
];

/** One row of medians for each comparison in which Perdure was measured. */
export function buildSummary(tables) {
  const findSides = (server, variant, figure) =>
    tables
      .find((table) => table.server === server && table.variant === variant)
      ?.rows.find((row) => row.figure === figure)?.sides ?? {};

  return COMPARISONS.flatMap(({ setup, server, variant = 'ordinary', peerVariant = 'ordinary', figures }) =>
    figures.flatMap((figure) => {
      const perdure = findSides(server, variant, figure).perdure?.median;
      if (perdure === undefined) return [];
      const peerSides = findSides(server, peerVariant, figure);
      const bestPeer = findBestPeerMedian(figure, peerSides);
      const { label, isActionCount } = FIGURES[figure];
      return {
        setup,
        label,
        perdure,
        aiSdk: peerSides['ai-sdk']?.median,
        openaiAgents: peerSides['openai-agents']?.median,
        lead: computeLead(figure, perdure, bestPeer),
        dollars: isActionCount ? [perdure, bestPeer].filter(Boolean).map(computeDollars) : [],
      };
    }),
  );
}

function computeDollars(actionCount) {
  return (actionCount * DOLLARS_PER_MILLION_ACTIONS) / 1e6;
}
