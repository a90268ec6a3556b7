import { getToolCalls, getText } from '../../core/messages';
import type { TurnError, TurnStatus } from '../../core/turn-result';
import type { ApprovalRecord, ConversationInfo, ConversationStatus, Message, Resolution } from '../../sdk';
import { print } from '../terminal';
import { describeApproval, describeDecision, formatFields, formatDecisionCommands } from './inbox';
import { formatDollars, formatTime } from './format';
import { formatUserMessage } from './messages';
import { describeModelRetry, describeResolution, printRecoveryCommands } from './recovery';
import { printTable } from './table';
import { formatToolCall, formatToolResult } from './tool-lines';
import { describeExternalCall, printPendingCalls, printReminders } from './waiting';

/** The data that is read by query, which requires a worker. */
export interface ConversationContent {
  status: ConversationStatus;
  approvalRecord: ApprovalRecord[];
  transcript: Message[];
  /** `message` is an excerpt of the turn's first message. */
  turns: { id: string; startedAt?: string; status?: TurnStatus; message?: string }[];
  resolutions: (Resolution & { callId: string; tool: string })[];
  lastTurnError?: TurnError;
}

export function printConversations(conversations: ConversationInfo[]): void {
  printTable([
    ['ID', 'AGENT', 'STATE', 'TENANT', 'USER', 'APPROVALS', 'UNKNOWN', 'STARTED', 'LAST TURN'],
    ...conversations.map((info) => [
      info.id,
      info.agent,
      info.state,
      info.tenant,
      info.user,
      info.pendingApprovals,
      info.unknownOutcomes,
      formatTime(info.startedAt),
      info.lastTurnStatus,
    ]),
  ]);
  for (const { id, error } of conversations)
    if (error) print(`Cannot be read: ${id}. ${error.message}`, 'red');
}

export function printInfo({ id, agent, state, tenant, user, startedAt, closedAt }: ConversationInfo): void {
  print(`Conversation ${id}`, 'bold');
  print(
    formatFields({
      Agent: agent,
      State: state,
      Tenant: tenant,
      User: user,
      Started: formatTime(startedAt),
      Closed: closedAt && formatTime(closedAt),
    }),
  );
}

export function printContent({ id, rejected }: ConversationInfo, content: ConversationContent): void {
  const { status, approvalRecord, transcript, resolutions, lastTurnError } = content;
  const { turn, usage, queued, paused, pendingCalls, reminders } = status;
  print(
    formatFields({
      Answering: status.activeAgent,
      Paused: paused && `by ${paused.by}, at ${formatTime(paused.at)}`,
      Iteration: turn && `${turn.iterations} of ${status.maxIterations}`,
      Waiting: status.modelRetry && describeModelRetry(status.modelRetry),
      'Last turn': status.lastTurnStatus,
      Error: lastTurnError && `${lastTurnError.message} (${lastTurnError.code})`,
      Queued: queued.length > 0 ? String(queued.length) : undefined,
      Tokens: `${usage.inputTokens} in, ${usage.cacheReadTokens} cache read, ${usage.cacheWriteTokens} cache write, ${usage.outputTokens} out`,
      Cost: usage.cost === undefined ? undefined : formatDollars(usage.cost),
    }),
  );
  printTurns(content.turns);
  transcript.forEach(printMessage);

  for (const { tool, arguments: text, decision } of approvalRecord) {
    if (!decision) continue;
    print(`\nDecided: ${tool}`, 'bold');
    print(
      formatFields({ Arguments: text, Decision: describeDecision(decision), At: formatTime(decision.at) }),
    );
  }
  for (const resolution of resolutions) print(`\n${describeResolution(resolution.tool, resolution)}`);
  for (const approval of status.approvals) {
    print(`\nAwaiting approval: ${approval.tool}`, 'yellow');
    print(`${describeApproval(approval)}\n${formatDecisionCommands(id, approval)}`);
  }
  for (const call of status.externalCalls) print(`\n${describeExternalCall(call)}`, 'yellow');
  if (pendingCalls.length + reminders.length > 0) print();
  printPendingCalls(id, pendingCalls);
  if (reminders.length > 0) printReminders(reminders);
  printRecoveryCommands(print, id, { ...status, canRetry: status.lastTurnStatus === 'failed' && !rejected });
}

function printTurns(turns: ConversationContent['turns']): void {
  if (turns.length === 0) return;
  print();
  printTable([
    ['TURN', 'STARTED', 'STATUS', 'MESSAGE'],
    ...turns.map(({ id, startedAt, status = 'running', message }) => [
      id,
      startedAt && formatTime(startedAt),
      status,
      message?.replace(/\s+/g, ' '),
    ]),
  ]);
}

function printMessage(message: Message): void {
  if (message.role === 'assistant') {
    if (getText(message)) print(getText(message));
    return getToolCalls(message).forEach((call) => print(...formatToolCall(call)));
  }
  if (message.role === 'tool') print(...formatToolResult(message));
  else if (message.note) print(`\n(note) ${message.text}`, 'dim');
  else print(`\n${formatUserMessage(message)}`, 'bold');
  for (const { name, mediaType, bytes } of message.files ?? [])
    print(`  File: ${name} (${mediaType}, ${bytes} bytes)`, 'dim');
}
