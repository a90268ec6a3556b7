import { extent, median } from '../libraries/index.mjs';
import { formatNumber } from './output.mjs';

export function computeSpread(values) {
  const [min, max] = extent(values);
  return { median: median(values), min, max };
}

export function formatSpread(spread) {
  if (!spread) return '';
  const [medianText, minText, maxText] = [spread.median, spread.min, spread.max].map(formatNumber);
  return minText === maxText ? medianText : `${medianText} (${minText}–${maxText})`;
}
