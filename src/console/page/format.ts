import type { Decision } from '../../core/approvals';
import { escapeInvisibleCharacters } from '../../core/text';
import { countTotalTokens, type Usage } from '../../core/usage';

const DATE_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
const RELATIVE_TIME = new Intl.RelativeTimeFormat('en');
const DOLLARS = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

const LABELS: Record<string, string> = {
  awaiting_completion: 'Awaiting a result',
  paused: 'Taken over',
  max_iterations: 'Step limit reached',
  unknown: 'Outcome unknown',
};

/** Whether the conversation was started without the gateway. Its id is then `~` and the id in Temporal. */
export function isUnscopedId(id: string): boolean {
  return id.startsWith('~');
}

export function formatConversationId(id: string): string {
  return escapeInvisibleCharacters(isUnscopedId(id) ? id.slice(1) : id);
}

/** For a state, a status or an outcome. */
export function formatLabel(value: string): string {
  return LABELS[value] ?? value.charAt(0).toUpperCase() + value.slice(1).replaceAll(/[_-]/g, ' ');
}

export function formatDateTime(time: string): string {
  return DATE_TIME.format(new Date(time));
}

export function formatRelativeTime(time: string): string {
  const offsetMs = Date.parse(time) - Date.now();
  const [unit, unitMs] = UNITS.find(([, ms]) => Math.abs(offsetMs) >= 2 * ms) ?? ['second', 1_000];
  return RELATIVE_TIME.format(Math.round(offsetMs / unitMs), unit);
}

export function formatDuration(durationMs: number): string {
  return durationMs < 1_000 ? `${Math.round(durationMs)} ms` : `${(durationMs / 1_000).toFixed(1)} s`;
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatCost(cost: number): string {
  return DOLLARS.format(cost);
}

export function formatUsage(usage: Usage): string {
  const tokens = formatCount(countTotalTokens(usage), 'token');
  return usage.cost === undefined ? tokens : `${tokens}, ${formatCost(usage.cost)}`;
}

export function formatActor(by: string | undefined): string {
  return by ? ` by ${escapeInvisibleCharacters(by)}` : '';
}

export function formatReason(reason: string | undefined): string {
  return reason ? `: ${escapeInvisibleCharacters(reason)}` : '';
}

/** Such as "denied by ana: Too late". */
export function formatDecision({ outcome, by, reason, arguments: amended }: Decision): string {
  return `${outcome}${amended === undefined ? '' : ' with changes'}${formatActor(by)}${formatReason(reason)}`;
}
