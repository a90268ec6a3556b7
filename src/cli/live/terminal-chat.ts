import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { isPerdureError, type ErrorCode } from '../../core/errors';
import type { Conversation, ConversationEvent, TurnResult } from '../../sdk';
import type { DeciderOptions } from '../options';
import { promptLine } from '../prompt';
import { formatUserMessage } from '../reports/messages';
import { describeModelRetry } from '../reports/recovery';
import { describeExternalCall } from '../reports/waiting';
import { printError, printNotice } from '../terminal';
import { CallPrompter } from './call-prompter';
import { printNextCommands, stopTurnOnCtrlC } from './follow-turn';
import { createTextView } from './turn-view';

/** After these errors the chat continues, because the next message can succeed. */
const TRANSIENT_ERROR_CODES: ErrorCode[] = [
  'no_worker',
  'server_unreachable',
  'blob_store_unavailable',
  'queue_full',
  'too_large',
];

/**
 * Subscribes to all events of the conversation, because a background approval or another client can start a
 * turn at any time. Shows the prompt whenever no turn is running.
 */
export class TerminalChat {
  /** Whether the conversation exists. */
  hasStarted = false;
  lastResult?: TurnResult;
  private readonly view = createTextView();
  private readonly prompter: CallPrompter;
  /** Request ids whose turns have not ended. */
  private readonly pendingRequestIds = new Set<string>();
  private readonly localRequestIds = new Set<string>();
  private readonly turnEnds = new EventEmitter();
  private readonly exitController = new AbortController();
  private promptController?: AbortController;
  private cursor?: string;
  private readonly history: string[] = [];
  /** The unsent input of a prompt that a turn cancelled. */
  private draft = '';

  constructor(
    private readonly conversation: Conversation<unknown>,
    decider: DeciderOptions,
  ) {
    this.prompter = new CallPrompter(conversation, { ...decider, interactive: true });
  }

  /** Prints the earlier events, and prompts for the pending approvals and calls. */
  async showHistory(): Promise<void> {
    this.hasStarted = true;
    for await (const event of this.conversation.events({ wait: false })) {
      if (event.type === 'model-retry') this.cursor = event.cursor;
      else this.show(event);
    }
    const { approvals, pendingCalls, externalCalls, modelRetry, lastTurnStatus, unknownOutcomes } =
      await this.conversation.status();
    if (modelRetry) printNotice(describeModelRetry(modelRetry), 'yellow');
    await printNextCommands(this.conversation, { status: lastTurnStatus, unknownOutcomes });
    for (const approval of approvals) this.prompter.addApproval(approval);
    for (const call of pendingCalls) this.prompter.addPendingCall(call);
    for (const call of externalCalls) printNotice(describeExternalCall(call), 'yellow');
  }

  /** Resolves when the user exits or the conversation ends. */
  async run(): Promise<'exited' | 'ended'> {
    try {
      // The conversation, and so its event stream, exists only after the first message.
      while (!this.hasStarted) if (!(await this.promptForMessage())) return 'exited';
      return await Promise.race([this.promptForMessages(), this.followEvents()]);
    } finally {
      this.exitController.abort();
      this.promptController?.abort();
      await this.prompter.cancelPrompts();
    }
  }

  private async followEvents(): Promise<'ended'> {
    for await (const event of this.conversation.events({
      from: this.cursor,
      signal: this.exitController.signal,
    })) {
      this.show(event);
      this.prompter.handleEvent(event);
      if (event.type === 'turn-end') await printNextCommands(this.conversation, event.result);
    }
    return 'ended';
  }

  private show(event: ConversationEvent): void {
    this.cursor = event.cursor;
    if (event.type === 'turn-start') {
      this.pendingRequestIds.add(event.turnId);
      this.promptController?.abort();
    }
    // The view prints staff and system messages.
    if (event.type === 'user-message' && !event.author && !this.localRequestIds.has(event.requestId ?? ''))
      printNotice(formatUserMessage(event), 'bold');
    this.view.show(event);
    if (event.type !== 'turn-end') return;
    this.view.end(event.result, true);
    this.lastResult = event.result;
    printNotice('');
    for (const id of event.requestIds) this.pendingRequestIds.delete(id);
    this.turnEnds.emit('end');
  }

  private async promptForMessages(): Promise<'exited'> {
    const { signal } = this.exitController;
    do {
      while (this.pendingRequestIds.size > 0) {
        await this.waitForTurnEnd(signal);
        await this.prompter.waitUntilIdle();
      }
    } while (!signal.aborted && (await this.promptForMessage()));
    return 'exited';
  }

  private async waitForTurnEnd(signal: AbortSignal): Promise<void> {
    using _interruptHandler = stopTurnOnCtrlC(this.conversation);
    await once(this.turnEnds, 'end', { signal });
  }

  /** Resolves to false when the user exits. */
  private async promptForMessage(): Promise<boolean> {
    this.promptController = new AbortController();
    const answer = await promptLine('> ', {
      signal: this.promptController.signal,
      draft: this.draft,
      history: this.history,
    });
    this.draft = answer.type === 'cancelled' ? answer.draft : '';
    if (answer.type === 'line' && answer.text) await this.send(answer.text);
    return answer.type !== 'quit';
  }

  private async send(message: string): Promise<void> {
    const requestId = randomUUID();
    this.localRequestIds.add(requestId);
    this.pendingRequestIds.add(requestId);
    try {
      await this.conversation.send(message, { requestId, stream: true });
      this.hasStarted = true;
    } catch (error) {
      if (!isPerdureError(error) || !TRANSIENT_ERROR_CODES.includes(error.code)) throw error;
      this.pendingRequestIds.delete(requestId);
      printError(error.message);
    }
  }
}
