// Gives a call's result to the model, and to telemetry.
import { RESULT_LABEL, type FileReference } from '../../core/messages';
import type { ToolResult } from '../../core/tool-result';
import type { Conversation } from '../conversation';
import { sendReport } from '../report';
import type { ToolCall } from '../state';

type ReportedCall = Pick<ToolCall, 'id' | 'tool' | 'order' | 'approval' | 'decision' | 'pending'>;

interface ReportOptions {
  /** The transcript already has an interim result for the call, so this one is a note. */
  isAnswered?: true;
  durationMs?: number;
  files?: FileReference[];
}

export function reportCallResult(
  { state, log }: Conversation,
  call: ReportedCall,
  plainResult: ToolResult,
  { isAnswered, durationMs, files }: ReportOptions = {},
): void {
  const { id: callId, tool, order, approval, pending } = call;
  const result = addAmendment(plainResult, call);
  if (!result.success) {
    const { error_type: errorType, message } = result.error;
    sendReport(state, { type: 'call-failed', callId, tool, errorType, message });
  }
  if (!isAnswered) {
    log.append({
      type: 'message',
      message: { role: 'tool', callId, name: tool, result, files },
      order,
      durationMs,
    });
    return;
  }
  const subject = pending ? `id ${pending.id} has an update` : `approval id ${approval?.id} is settled`;
  log.appendNote(
    `The ${tool} call with ${subject}. Tell the user. ${RESULT_LABEL} ${JSON.stringify(result)}`,
    files,
  );
}

function addAmendment(result: ToolResult, { decision }: ReportedCall): ToolResult {
  if (decision?.arguments === undefined) return result;
  const message =
    'A person changed the arguments before they approved the call. This result is for their arguments, not yours.';
  return { ...result, amendment: { message, arguments: decision.arguments, reason: decision.reason } };
}
