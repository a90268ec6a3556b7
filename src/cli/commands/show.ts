import { Command } from 'commander';
import { truncateText } from '../../core/text';
import type { Conversation, PerdureClient } from '../../sdk';
import { createConversationArgument, createJsonOption, parseCount } from '../options';
import type { ConversationContent } from '../reports/conversation';
import { printModelRequest } from '../reports/model-request';
import { printJson } from '../terminal';
import { withClient } from '../with-client';

export function createShowCommand(): Command {
  return new Command('show')
    .description("print a conversation's state, transcript and approvals")
    .addArgument(createConversationArgument())
    .option('--step <number>', 'print the request of this model reply, from 1', parseCount)
    .addOption(createJsonOption())
    .action((id: string, { step, json }: { step?: number; json?: boolean }) =>
      step === undefined ? showConversation(id, json) : showModelRequest(id, step, json),
    );
}

async function showModelRequest(id: string, step: number, json?: boolean): Promise<void> {
  const request = await withClient((client) => client.open(id).getModelRequest({ step }));
  if (json) printJson(request);
  else printModelRequest(request);
}

async function showConversation(id: string, json?: boolean): Promise<void> {
  const { printContent, printInfo } = await import('../reports/conversation.js');
  await withClient(async (client) => {
    const conversation = client.open(id);
    const info = await conversation.info();
    // Print the info first: the queries below block until a worker is available.
    if (!json) printInfo(info);
    const [status, approvalRecord, transcript, recovery] = await Promise.all([
      conversation.status(),
      conversation.approvalRecord(),
      conversation.transcript(),
      readRecoveryRecord(client, conversation),
    ]);
    if (json) printJson({ ...info, status, approvalRecord, transcript, ...recovery });
    else printContent(info, { status, approvalRecord, transcript, ...recovery });
  });
}

type RecoveryRecord = Pick<ConversationContent, 'turns' | 'resolutions' | 'lastTurnError'>;

async function readRecoveryRecord(
  client: PerdureClient,
  conversation: Conversation,
): Promise<RecoveryRecord> {
  const { omitDroppedEvents, readRecordedEvents } = await import('../../sdk/recorded-events.js');
  const record: RecoveryRecord = { turns: [], resolutions: [] };
  for (const event of await omitDroppedEvents(readRecordedEvents(client.temporal, conversation))) {
    const turn = record.turns.at(-1);
    if (event.type === 'turn-start') {
      record.turns.push({ id: event.turnId, startedAt: event.at });
      record.lastTurnError = undefined;
    }
    if (turn && !turn.status && event.type === 'user-message') turn.message ??= truncateText(event.text, 40);
    if (turn && event.type === 'turn-end') turn.status = event.result.status;
    if (event.type === 'turn-end') record.lastTurnError = event.result.error;
    if (event.type === 'outcome-resolved')
      record.resolutions.push({ callId: event.callId, tool: event.tool, ...event.resolution });
  }
  return record;
}
