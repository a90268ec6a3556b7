import { quote } from 'shell-quote';
import { escapeInvisibleCharacters } from '../../core/text';
import type { ApprovalRecord, FailedHook, InboxEntry, PendingApproval, UnknownOutcome } from '../../sdk';
import { print } from '../terminal';
import { formatTime } from './format';

const LABEL_WIDTH = 11;

/** Formats an approval. `arguments` is the exact text that will run: never truncate or reformat it. */
export function describeApproval(approval: PendingApproval): string {
  return formatFields({
    Arguments: approval.arguments,
    Preview: approval.preview,
    Roles: approval.roles?.join(' or '),
    Approver: approval.approver,
    Expires: formatTime(approval.expiresAt),
  });
}

export function formatDecisionCommands(conversationId: string, { id, roles }: PendingApproval): string {
  const role = roles?.[0] === undefined ? [] : ['--role', roles[0]];
  return formatFields({
    Approve: formatCommandLine('approve', [conversationId, id], role),
    Deny: formatCommandLine('deny', [conversationId, id], role),
  });
}

export function describeUnknownOutcome(conversationId: string, outcome: UnknownOutcome): string {
  return formatFields({
    Arguments: outcome.arguments,
    Since: formatTime(outcome.at),
    Applied: formatCommandLine('resolve', [conversationId, outcome.id], ['--applied']),
    'No effect': formatCommandLine('resolve', [conversationId, outcome.id], ['--not-applied']),
    Dismiss: formatCommandLine('dismiss', [conversationId, outcome.id]),
  });
}

function describeFailedHook(conversationId: string, hook: FailedHook): string {
  return formatFields({
    Arguments: hook.arguments,
    Reason: hook.reason,
    Since: formatTime(hook.at),
    Retry: formatCommandLine('retry-hook', [conversationId, hook.id]),
    Dismiss: formatCommandLine('dismiss', [conversationId, hook.id]),
  });
}

export function describeDecision({
  outcome,
  by,
  reason,
  arguments: amendedArguments,
}: NonNullable<ApprovalRecord['decision']>): string {
  const amendment = amendedArguments
    ? ` with the arguments ${escapeInvisibleCharacters(amendedArguments)}`
    : '';
  return `${outcome}${by ? ` by ${by}` : ''}${amendment}${reason ? `: ${reason}` : ''}`;
}

/** Safe to paste into a POSIX shell, whoever chose the ids. */
export function formatCommandLine(command: string, operands: string[], options: string[] = []): string {
  const hasOptionLikeOperand = operands.some((operand) => operand.startsWith('-'));
  return quote([
    'perdure',
    command,
    ...(hasOptionLikeOperand ? [...options, '--', ...operands] : [...operands, ...options]),
  ]);
}

/** Prefixes continuation lines, so that a multi-line value cannot imitate another field. */
export function formatFields(values: Record<string, string | undefined>): string {
  return Object.entries(values)
    .flatMap(([label, value]) =>
      value === undefined ? [] : `  ${label.padEnd(LABEL_WIDTH - 1)} ${escapeInvisibleCharacters(value)}`,
    )
    .map((field) => field.replaceAll('\n', `\n${'│ '.padStart(LABEL_WIDTH + 2)}`))
    .join('\n');
}

/** A block for each item, since a table could not hold the arguments in full. */
export function printInbox(items: InboxEntry[]): void {
  for (const item of items) {
    const { conversationId, agent, tenant, user, tool } = item;
    const ownerFields = formatFields({
      Agent: agent || undefined,
      Tenant: tenant,
      User: user,
      Error: item.error?.message,
      Warning: item.truncated && 'The arguments or the preview below are truncated.',
    });
    if (item.type === 'unreadable') {
      print(`Cannot be read: ${conversationId}`, 'red');
      print(`${ownerFields}\n`);
    } else if (item.type === 'approval') {
      print(`Awaiting approval: ${tool} in ${conversationId}`, 'yellow');
      print(`${ownerFields}\n${describeApproval(item)}\n${formatDecisionCommands(conversationId, item)}\n`);
    } else if (item.type === 'failed-hook') {
      print(`Hook failed: ${tool} in ${conversationId}`, 'red');
      print(`${ownerFields}\n${describeFailedHook(conversationId, item)}\n`);
    } else {
      print(`Outcome unknown: ${tool} in ${conversationId}`, 'red');
      print(`${ownerFields}\n${describeUnknownOutcome(conversationId, item)}\n`);
    }
  }
}
