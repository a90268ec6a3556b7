import { truncateText } from './text';

const MAX_EXCERPT_CHARS = 200;

/** The `summary` of an `Effect`. */
export function summarizeEffect(call: { tool: string; arguments: string }, outcome: string): string {
  return `${call.tool} ${truncateText(call.arguments, MAX_EXCERPT_CHARS)}: ${truncateText(outcome, MAX_EXCERPT_CHARS)}`;
}
