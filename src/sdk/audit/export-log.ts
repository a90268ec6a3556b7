// Converts a log to the lists of an export. Pure.
import {
  EMPTY_ENTRY,
  formatEntryTime,
  indexMessages,
  isModelReply,
  maskDroppedEntries,
  type Entry,
} from '../../core/log';
import { getToolCalls } from '../../core/messages';
import { extractApprovals } from '../transcript';
import type { ConversationExport, ExportedMessage, ExportedTurn } from './export-format';

type ExportedLog = Pick<
  ConversationExport,
  'prompts' | 'messages' | 'turns' | 'approvals' | 'resolutions' | 'events'
>;

export function convertLog(entries: readonly Entry[]): ExportedLog {
  const log: ExportedLog = {
    prompts: [],
    messages: [],
    turns: [],
    approvals: extractApprovals(entries),
    resolutions: [],
    events: [],
  };
  const masked = maskDroppedEntries(entries, 0);
  const messagesByIndex = new Map<number, ExportedMessage>();
  let turn: ExportedTurn | undefined;
  let step = 0;
  for (const [index, { time, ...entry }] of entries.entries()) {
    const at = formatEntryTime({ time });
    const dropped = masked[index] === EMPTY_ENTRY || undefined;
    const position = { at, turnId: turn?.id, dropped };
    switch (entry.type) {
      case 'prompt':
        log.prompts.push({ ...entry.prompt, fromStep: step + 1, at });
        break;
      case 'turn-start':
        turn = { id: entry.turnId, retryOf: entry.retryOf, startedAt: at, calls: [], dropped };
        log.turns.push(turn);
        break;
      case 'turn-end':
        // A rejected start ends its turns without starting them.
        if (turn) Object.assign(turn, { endedAt: at, result: entry.result });
        else
          log.turns.push({ id: entry.requestIds[0]!, endedAt: at, calls: [], result: entry.result, dropped });
        turn = undefined;
        break;
      case 'message': {
        const { message, requestId, durationMs } = entry;
        const isReply = isModelReply(entry);
        if (isReply) step++;
        messagesByIndex.set(index, {
          ...message,
          ...position,
          requestId,
          durationMs,
          step: isReply ? step : undefined,
        });
        if (!isReply || !turn) break;
        if (entry.request?.toolChoice === 'none') turn.extract = true;
        for (const call of getToolCalls(entry.message))
          turn.calls.push({ id: call.id, name: call.name, arguments: call.arguments, step });
        break;
      }
      case 'outcome-resolved':
        log.resolutions.push({ ...entry.resolution, callId: entry.callId, tool: entry.tool });
        break;
      case 'approval-requested':
      case 'approval-decided':
        break;
      default:
        log.events.push({ ...position, ...entry });
    }
  }
  log.messages = indexMessages(entries, 0).map(({ index }) => messagesByIndex.get(index)!);
  return log;
}
