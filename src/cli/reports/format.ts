/** Keeps two significant digits below $0.10, so that a small cost is not shown as $0.00. */
export function formatDollars(amount: number): string {
  const digits = amount > 0 && amount < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return amount.toLocaleString('en-US', { style: 'currency', currency: 'USD', ...digits });
}

export function formatTime(isoTime: string): string {
  return isoTime.replace(/\.\d+Z$/, 'Z');
}
