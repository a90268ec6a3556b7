import { truncateText } from '../../core/text';
import { isOutcomeUnknown, type ToolResult } from '../../core/tool-result';
import type { Style } from '../terminal';
import { formatOneLine } from './recovery';

const MAX_PREVIEW_CHARS = 160;

export function formatToolCall(call: { name: string; arguments: string }): [string, Style] {
  return [`→ ${formatPreview(`${call.name} ${call.arguments}`)}`, 'cyan'];
}

export function formatToolProgress(name: string, progress: unknown): [string, Style] {
  return [`… ${formatPreview(`${name} ${JSON.stringify(progress)}`)}`, 'dim'];
}

/** Includes the tool name, because the results of parallel calls arrive in any order. */
export function formatToolResult(toolResult: {
  name: string;
  result: ToolResult;
  durationMs?: number;
}): [string, Style] {
  const { name, result, durationMs } = toolResult;
  const subject = durationMs === undefined ? name : `${name} (${formatDuration(durationMs)})`;
  return result.success
    ? [`✓ ${formatPreview(`${subject} ${JSON.stringify(result.data)}`)}`, 'dim']
    : [
        `${isOutcomeUnknown(result) ? '?' : '✗'} ${formatPreview(`${subject} ${result.error.error_type}: ${result.error.message}`)}`,
        'yellow',
      ];
}

function formatDuration(milliseconds: number): string {
  return milliseconds < 1_000 ? `${milliseconds} ms` : `${(milliseconds / 1_000).toFixed(1)} s`;
}

function formatPreview(text: string): string {
  return truncateText(formatOneLine(text), MAX_PREVIEW_CHARS);
}
