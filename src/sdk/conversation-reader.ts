import type { ApprovalRecord, PendingApproval } from '../core/approvals';
import type { PendingCall, Reminder } from '../core/pending-calls';
import { addWorkerPresence } from './external-calls';
import { omitResolvedOutcomes } from './closed-outcomes';
import type { ConversationEvent } from '../core/events';
import type { FileReference } from '../core/messages';
import { checkConversationId } from '../core/validate';
import { CONVERSATION_WORKFLOW } from '../core/wire';
import { type ConversationStatus, type QueuedMessage } from '../core/status';
import { createConversationNotFoundError } from '../temporal/errors';
import { readFile } from '../storage/files';
import { streamEvents, type EventOptions } from './events';
import type { ClientTransport } from './transport';
import { toConversationInfo, type ConversationInfo } from './conversation-info';
import { updateOutcomeCounts } from './lists/conversations';
import type { LogReader } from '../storage/log-reader';
import { warnIfStalled } from './stall-warning';
import {
  readApprovalRecord,
  readTranscript,
  readTranscriptPage,
  type TranscriptMessage,
  type TranscriptPage,
} from './transcript';
import { checkOptions } from './options';

import type { ModelRequest } from '../core/request/types';
import { exportConversation, type ExportOptions } from './audit/export';
import type { ConversationExport } from './audit/export-format';
import { readModelRequest, type ReplySelector } from './audit/model-request';
import { readEventPage, type EventPage, type EventPageOptions } from './event-page';
import { listSubagents } from './lists/subagents';

/** The methods of a conversation that change nothing. */
export class ConversationReader {
  constructor(
    protected readonly transport: ClientTransport,
    readonly id: string,
  ) {
    checkConversationId(id);
  }

  events(options: EventOptions = {}): AsyncGenerator<ConversationEvent> {
    checkOptions('events', options);
    return streamEvents(this.transport, this.id, options);
  }

  /** The newest events. Pass `previous` as `before` for earlier ones, and `next` as `from` to `events`. */
  async readEventPage(options: EventPageOptions = {}): Promise<EventPage> {
    checkOptions('readEventPage', options);
    return this.readLog((reader) => readEventPage(reader, options.before));
  }

  /** Up to 100 subagents at any depth, running ones first. The list is eventually consistent, and needs no worker. */
  listSubagents(): Promise<ConversationInfo[]> {
    return this.transport.call(this.id, () => listSubagents(this.transport, this.id));
  }

  /** The fields that `list` returns. Needs no worker. */
  async info(): Promise<ConversationInfo> {
    const description = await this.transport.describeWorkflow(this.id);
    if (description.type !== CONVERSATION_WORKFLOW) throw createConversationNotFoundError(this.id);
    const info = toConversationInfo(description);
    await this.transport.call(this.id, () =>
      updateOutcomeCounts(this.transport, [{ info, memo: description.memo ?? {} }]),
    );
    return info;
  }

  status(): Promise<ConversationStatus> {
    return this.readLog(async (reader) =>
      addWorkerPresence(
        this.transport,
        await omitResolvedOutcomes(this.transport, this.id, await reader.query('status')),
      ),
    );
  }

  async approvals(): Promise<PendingApproval[]> {
    return (await this.status()).approvals;
  }

  /** Every approval ever requested, with who decided what, when and why. */
  approvalRecord(): Promise<ApprovalRecord[]> {
    return this.readLog(readApprovalRecord);
  }

  /** Every message, summarised or not, that no rewind has dropped. */
  transcript(): Promise<TranscriptMessage[]> {
    return this.readLog(readTranscript);
  }

  /** About a megabyte of messages. Pass `next` as `from` for the rest. */
  async transcriptPage(options: { from?: string } = {}): Promise<TranscriptPage> {
    checkOptions('transcriptPage', options);
    return this.readLog((reader) => readTranscriptPage(reader, options.from));
  }

  /** The content of a file that a message of this conversation refers to. */
  readFile(file: FileReference): Promise<Buffer> {
    return this.transport.call(this.id, () => readFile(this.transport.blobStore, file));
  }

  /** The calls that wait for a result: client tools, questions and callbacks, also those of subagents. */
  async listPendingCalls(): Promise<PendingCall[]> {
    return (await this.status()).pendingCalls;
  }

  /** The messages that wait for their turn, in order. */
  listQueuedMessages(): Promise<QueuedMessage[]> {
    // A worker of release 0.1.0 lacks the second query, so it is sent only if there is something to read.
    return this.readLog(async (reader) =>
      (await reader.query('status')).queued.length > 0 ? reader.query('queuedMessages') : [],
    );
  }

  /** The delayed messages, and the reminders that the model has set, by due time. */
  async listReminders(): Promise<Reminder[]> {
    return (await this.status()).reminders;
  }

  /** The whole conversation as versioned JSON, with its subagents and what rewinds have dropped. */
  async export(options: ExportOptions = {}): Promise<ConversationExport> {
    checkOptions('export', options);
    const { transport, id } = this;
    const [info, status] = await Promise.all([this.info(), this.status()]);
    const exportSubagent = (childId: string): Promise<ConversationExport> =>
      new ConversationReader(transport, childId).export(options);
    return transport.call(id, () => exportConversation(transport, { info, status, exportSubagent }, options));
  }

  /** The request, before hooks, of one reply. For `step`, replies that a rewind has dropped count too. */
  async getModelRequest(options: ReplySelector): Promise<ModelRequest> {
    checkOptions('getModelRequest', options);
    return this.readLog((reader) => readModelRequest(reader, this.transport.blobStore, this.id, options));
  }

  private async readLog<Result>(action: (reader: LogReader) => Promise<Result>): Promise<Result> {
    const { transport, id } = this;
    await transport.requireWorker();
    return warnIfStalled(
      transport,
      id,
      transport.call(id, () => action(transport.createLogReader(id))),
    );
  }
}
