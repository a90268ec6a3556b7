import {
  WithStartWorkflowOperation,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowUpdateHandle,
} from '@temporalio/client';
import { randomUUID } from 'node:crypto';
import type { Verdict } from '../core/approvals';
import type { RewindInput } from '../core/branching';
import { parseDuration, type Duration } from '../core/duration';
import { isPerdureError, PerdureError } from '../core/errors';
import { isHookId } from '../core/ids';
import type { Json } from '../core/json';
import type { FileInput } from '../core/messages';
import { createOutcomeNotFoundError, type OutcomeVerdict } from '../core/outcomes';
import { getOwner } from '../core/owner';
import type { Completion, CompletionReceipt } from '../core/pending-calls';
import {
  parseAppend,
  parseComplete,
  parseId,
  parseTakeover,
  parseRewind,
  parseDecide,
  parseDismiss,
  parseResolve,
  parseRetry,
  parseSend,
} from '../core/validate';
import {
  CONVERSATION_WORKFLOW,
  type AppendInput,
  type TakeoverInput,
  type DismissInput,
  type ResolveInput,
  type RetryInput,
  type SendInput,
  type StartInput,
  type TurnReceipt,
} from '../core/wire';
import { deleteConversation } from '../storage/deletion';
import { prepareUpload, type Upload } from '../storage/files';
import { createConversationClosedError } from '../temporal/errors';
import { resolveClosedOutcome } from './closed-outcomes';
import { completeCall } from './completions';
import { ConversationReader } from './conversation-reader';
import { settleFailedHook } from './failed-hooks';
import { startFork } from './fork';
import { checkOptions } from './options';
import { startRetryRun } from './retry-run';
import { createStartOptions } from './start-options';
import type { ClientTransport } from './transport';
import { waitForFinalResult, Turn } from './turn';
import { executeCommand, isUpdateRejected, sendUpdate } from './updates';
import { removeFilesIfStartRejected, submitWithFiles } from './uploads';

export type SendOptions = Pick<SendInput, 'requestId' | 'whenBusy' | 'stream' | 'author' | 'by'> & {
  /** Makes the message a reminder, whose turn starts after this long. */
  delay?: Duration;
  files?: readonly FileInput[];
};

export class Conversation<Output = Json> extends ConversationReader {
  constructor(
    transport: ClientTransport,
    id: string,
    /** The input with which `send` starts the conversation if it does not exist. */
    private readonly start?: StartInput,
    private readonly priority?: number,
  ) {
    super(transport, id);
  }

  /** Resolves once the message is durably accepted. The same `requestId` always gives the same turn. */
  async send(message: string, options: SendOptions = {}): Promise<Turn<Output>> {
    checkOptions('send', options);
    const { transport, id, start } = this;
    const requestId = options.requestId ?? randomUUID();
    const upload = prepareUpload(transport.temporal, id, options.files);
    const { delay, ...fields } = options;
    const send = parseSend({
      ...fields,
      delayMs: delay === undefined ? undefined : parseDelay(delay),
      files: upload.references,
      ...getOwner(start?.context),
      agent: start?.agent,
      message,
      requestId,
    });
    await transport.checkWorkerForWrite();
    const update = await submitWithFiles(transport, id, upload, () =>
      sendUpdate(transport, id, () => this.startSendUpdate(send)),
    );
    return this.createTurn(requestId, update, upload);
  }

  /** The turn of an earlier send, by its request id. */
  turn(requestId: string): Turn<Output> {
    return new Turn(this.transport, this.id, requestId);
  }

  /** Ends the current turn, if any, and resolves when it has ended. Queued messages still get their turns. */
  async stop(): Promise<void> {
    const { turnId } = (await executeCommand(this.transport, this.id, 'stop').catch(ignoreClosedError)) ?? {};
    if (turnId !== undefined) await this.turn(turnId).result();
  }

  /** Rejects further messages and withdraws open approvals. Resolves when the accepted turns have ended. */
  async close(): Promise<void> {
    await executeCommand(this.transport, this.id, 'close').catch(ignoreClosedError);
    await waitForFinalResult(this.transport, this.id);
  }

  async decide(approvalId: string, verdict: Verdict): Promise<void> {
    checkOptions('decide', verdict);
    await executeCommand(this.transport, this.id, 'decide', parseDecide({ ...verdict, id: approvalId }));
    this.transport.settledItems.add(this.id, approvalId);
  }

  /** States whether a call with an unknown outcome had its effect. Works on a closed conversation too. */
  async resolveOutcome(outcomeId: string, verdict: OutcomeVerdict): Promise<void> {
    checkOptions('resolveOutcome', verdict);
    await this.executeResolution('resolve', parseResolve({ ...verdict, id: outcomeId }));
  }

  /**
   * Removes an unknown outcome from the inbox and unblocks its action, without stating whether it had its effect.
   * For the id of a failed hook, it discards the event.
   */
  async dismiss(outcomeId: string, options: Omit<DismissInput, 'id'> = {}): Promise<void> {
    checkOptions('dismiss', options);
    const input = parseDismiss({ ...options, id: outcomeId });
    if (isHookId(input.id)) await settleFailedHook(this.transport, this.id, 'dismiss', input);
    else await this.executeResolution('dismiss', input);
  }

  /** Takes a failed hook out of the inbox, and starts its attempts again. Works on a closed conversation too. */
  async retryHook(hookId: string, options: Omit<DismissInput, 'id'> = {}): Promise<void> {
    checkOptions('retryHook', options);
    await settleFailedHook(this.transport, this.id, 'retry', parseDismiss({ ...options, id: hookId }));
  }

  /** Continues the last turn, which must have failed, from its last committed step. No finished call runs again. */
  async retry(options: RetryInput = {}): Promise<Turn<Output>> {
    checkOptions('retry', options);
    const { transport, id } = this;
    const input = { ...parseRetry(options), requestId: options.requestId ?? randomUUID() };
    await transport.checkWorkerForWrite();
    const args: [RetryInput] = [input];
    try {
      const update = await sendUpdate(transport, id, async () => {
        const handle = transport.temporal.workflow.getHandle(id);
        const started = await handle.startUpdate<TurnReceipt, [RetryInput]>('retry', {
          args,
          waitForStage: 'ACCEPTED',
        });
        if (isUpdateRejected(args)) await started.result();
        return started;
      });
      return this.createTurn(input.requestId, update);
    } catch (error) {
      ignoreClosedError(error);
      await startRetryRun(transport, id, input);
      return new Turn(transport, id, input.requestId);
    }
  }

  /** Gives a pending call its result. The first completion that passes the tool's `output` schema stands. */
  async completeCall(
    callId: string,
    completion: Completion & { by?: string; clientOnly?: boolean },
  ): Promise<CompletionReceipt> {
    checkOptions('completeCall', completion);
    return completeCall(this.transport, this.id, parseComplete({ ...completion, id: callId }));
  }

  async cancelReminder(reminderId: string): Promise<void> {
    await executeCommand(this.transport, this.id, 'cancelReminder', parseId({ id: reminderId }));
  }

  /** Stops the current turn, and resolves when it has ended. Until `resume`, messages are stored and not answered. */
  async pause(options: TakeoverInput): Promise<void> {
    checkOptions('pause', options);
    const { turnId } = await executeCommand(this.transport, this.id, 'pause', parseTakeover(options));
    if (turnId !== undefined) await this.turn(turnId).result();
  }

  /** The model answers the next message, and sees all that was said. */
  async resume(options: TakeoverInput): Promise<void> {
    checkOptions('resume', options);
    await executeCommand(this.transport, this.id, 'resume', parseTakeover(options));
  }

  /** Adds a message to the transcript, and starts no turn. The same `requestId` adds it once. */
  async appendMessage(message: AppendInput): Promise<void> {
    checkOptions('appendMessage', message);
    await executeCommand(
      this.transport,
      this.id,
      'append',
      parseAppend({ ...message, requestId: message.requestId ?? randomUUID() }),
    );
  }

  /** Drops a turn and all later ones from the transcript. It undoes no effect: the model is told of them. */
  async rewind(options: RewindInput): Promise<void> {
    checkOptions('rewind', options);
    await executeCommand(this.transport, this.id, 'rewind', parseRewind(options));
  }

  /** A new, open conversation with a copy of this one up to `beforeTurn`, or else up to its last ended turn. */
  async fork(options: { id?: string; beforeTurn?: string } = {}): Promise<Conversation<Output>> {
    checkOptions('fork', options);
    const copy = new Conversation<Output>(this.transport, options.id ?? randomUUID());
    await startFork(this.transport, copy.id, { conversationId: this.id, beforeTurn: options.beforeTurn });
    return copy;
  }

  /** Ends the conversation at once, and erases every run, segment, child and object of it. */
  delete(): Promise<void> {
    const { temporal, options } = this.transport;
    return this.transport.call(this.id, () => deleteConversation(temporal, this.id, options.objectStore));
  }

  private createTurn(
    requestId: string,
    update: WorkflowUpdateHandle<TurnReceipt>,
    upload?: Upload,
  ): Turn<Output> {
    this.transport.watchers.triggerPoll(this.id);
    // If the long poll fails (continue-as-new, a restart), the turn falls back to polling the log.
    return new Turn(this.transport, this.id, requestId, () =>
      update.result().then(
        ({ result }) => removeFilesIfStartRejected(this.transport, this.id, upload, result),
        () => undefined,
      ),
    );
  }

  private async executeResolution(
    name: 'resolve' | 'dismiss',
    input: ResolveInput | DismissInput,
  ): Promise<void> {
    try {
      await executeCommand(this.transport, this.id, name, input);
    } catch (error) {
      if (!isPerdureError(error) || (error.code !== 'closed' && error.code !== 'not_found')) throw error;
      const isResolved = await resolveClosedOutcome(this.transport, this.id, name, input);
      if (!isResolved) throw error.code === 'closed' ? createOutcomeNotFoundError(input.id) : error;
    }
    this.transport.settledItems.add(this.id, input.id);
  }

  private async startSendUpdate(
    send: SendInput,
    idReusePolicy?: 'ALLOW_DUPLICATE_FAILED_ONLY',
  ): Promise<WorkflowUpdateHandle<TurnReceipt>> {
    const { transport, id, start } = this;
    const { workflow } = transport.temporal;
    const options = { args: [send] as [SendInput], waitForStage: 'ACCEPTED' } as const;
    try {
      const update = start
        ? await workflow.startUpdateWithStart<never, TurnReceipt, [SendInput]>('send', {
            ...options,
            startWorkflowOperation: new WithStartWorkflowOperation(CONVERSATION_WORKFLOW, {
              ...createStartOptions(transport, id, start, this.priority),
              workflowIdReusePolicy: idReusePolicy ?? 'REJECT_DUPLICATE',
              workflowIdConflictPolicy: 'USE_EXISTING',
            }) as never,
          })
        : await workflow.getHandle(id).startUpdate<TurnReceipt, [SendInput]>('send', options);
      // A rejected update's result is available at once, and throws the validator's error.
      if (isUpdateRejected(options.args)) await update.result();
      return update;
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      // Nothing ran in a conversation whose start was rejected, so its id can be reused.
      if (!idReusePolicy && (await this.info()).rejected)
        return this.startSendUpdate(send, 'ALLOW_DUPLICATE_FAILED_ONLY');
      throw createConversationClosedError(id);
    }
  }
}

function parseDelay(delay: Duration): number {
  try {
    return parseDuration('"delay"', delay);
  } catch (error) {
    throw new PerdureError('invalid_input', (error as Error).message);
  }
}

function ignoreClosedError(error: unknown): undefined {
  if (isPerdureError(error) && error.code === 'closed') return undefined;
  throw error;
}
