// Converts events into the items that the page shows.
import type { ToolResult } from '../../../core/tool-result';
import { formatActor, formatDecision, formatLabel, formatReason, formatUsage } from '../format';
import type { FileInfo, GatewayEvent } from '../types';

export interface ToolCall {
  callId: string;
  name: string;
  arguments?: string;
  /** Absent until the call has ended. */
  outcome?: string;
  result?: ToolResult;
  durationMs?: number;
  progress?: unknown;
}

export interface Reply {
  type: 'reply';
  text: string;
  calls: ToolCall[];
  model?: string;
  /** The cursor of its `step-end` event. */
  endCursor?: string;
}

export interface Message {
  type: 'message';
  text: string;
  author?: 'staff' | 'system';
  by?: string;
  files?: FileInfo[];
}

interface Notice {
  type: 'notice';
  text: string;
  isError: boolean;
}

export type TimelineItem = (Reply | Message | Notice) & { key: string; at?: string };

export function buildTimeline(events: readonly GatewayEvent[]): TimelineItem[] {
  const items: TimelineItem[] = [];
  const calls = new Map<string, ToolCall>();
  let openReply: Reply | undefined;
  for (const event of events) {
    const position = { key: `${event.type}:${event.cursor}`, at: event.at };
    const addReply = (): Reply => {
      const reply = { type: 'reply' as const, text: '', calls: [], ...position };
      items.push(reply);
      return reply;
    };
    switch (event.type) {
      case 'user-message':
        items.push({ ...event, type: 'message', ...position });
        break;
      case 'text-delta':
        (openReply ??= addReply()).text += event.text;
        break;
      case 'step-reset':
        if (openReply) openReply.text = openReply.text.slice(0, openReply.text.length - event.discard);
        break;
      case 'tool-call': {
        const call = { ...event };
        calls.set(event.callId, call);
        (openReply ??= addReply()).calls.push(call);
        break;
      }
      case 'step-end':
        Object.assign(openReply ?? addReply(), { model: event.model, endCursor: event.cursor });
        openReply = undefined;
        break;
      case 'tool-progress':
      case 'tool-result': {
        const call = calls.get(event.callId);
        if (call) Object.assign(call, event);
        // The call is on an earlier page.
        else if (event.type === 'tool-result') addReply().calls.push({ ...event });
        break;
      }
      default: {
        if (event.type === 'turn-end') openReply = undefined;
        if (event.type === 'outcome-resolved') {
          // A subagent's call can have the id of one of the conversation's own calls.
          const call = calls.get(event.callId);
          if (call?.name === event.tool) call.outcome = event.outcome;
        }
        const text = describeEvent(event);
        const isError = event.type === 'turn-end' && event.result.status === 'failed';
        if (text) items.push({ type: 'notice', text, isError, ...position });
      }
    }
  }
  return items.filter((item) => item.type !== 'reply' || item.text || item.calls.length > 0 || item.model);
}

function describeEvent(event: GatewayEvent): string | undefined {
  switch (event.type) {
    case 'turn-start':
      return event.retryOf && 'Retrying the failed turn';
    case 'turn-end': {
      const { status, error, usage } = event.result;
      if (status === 'paused' || (status === 'completed' && !usage)) return undefined;
      const label = formatLabel(status).toLowerCase();
      return `Turn ended: ${label}${usage ? ` (${formatUsage(usage)})` : ''}${error ? `. ${error.message}` : ''}`;
    }
    case 'approval-requested':
      return `Approval requested for ${event.approval.tool}`;
    case 'approval-decided':
      return `Request ${formatDecision(event.decision)}`;
    case 'outcome-resolved': {
      const { status, by, reason } = event.resolution;
      return `Outcome of ${event.tool} marked as ${formatLabel(status).toLowerCase()}${formatActor(by)}${formatReason(reason)}`;
    }
    case 'model-retry':
      return `Attempt ${event.attempt} to call the model failed${formatReason(event.message)}`;
    case 'call-resumed':
      return `Pending call ${event.outcome}${formatActor(event.by)}`;
    case 'reminder-set':
      return `Reminder set${formatReason(event.reminder.message)}`;
    case 'reminder-cancelled':
      return 'Reminder cancelled';
    case 'paused':
      return `Taken over${formatActor(event.by)}`;
    case 'resumed':
      return `Agent resumed${formatActor(event.by)}`;
    case 'handoff':
      return `Handed off from ${event.from} to ${event.to}`;
    case 'rewind':
      return `Rewound${formatActor(event.by)}: later turns were dropped`;
    case 'compaction':
      return 'Earlier messages were summarised for the model';
    default:
      return undefined;
  }
}
