import { isPerdureError } from '../../core/errors';
import type { Conversation, ConversationEvent, PendingApproval, PendingCall } from '../../sdk';
import { getDecider, type DeciderOptions } from '../options';
import { promptLine, discardTypeAhead } from '../prompt';
import { describeApproval, formatDecisionCommands } from '../reports/inbox';
import { formatCompletionCommand, printPendingCall } from '../reports/waiting';
import { printError, printNotice } from '../terminal';
import { ExternalCallReporter } from './external-call-reporter';
import type { LineReader } from './line-reader';
import { promptForResult } from './result-prompt';

export interface CallPrompterOptions extends DeciderOptions {
  /** Whether stdin and stderr are a TTY that can show a prompt. */
  interactive: boolean;
  /** Without a TTY: the source of answers and of client tools' results. */
  lineReader?: LineReader;
}

/** Prompts for approvals, answers and client tools' results one at a time, or prints the commands that give them. */
export class CallPrompter {
  private readonly controllers = new Map<string, AbortController>();
  private readonly externalCallReporter: ExternalCallReporter;
  private promptQueue = Promise.resolve();

  constructor(
    private readonly conversation: Conversation<unknown>,
    private readonly options: CallPrompterOptions,
  ) {
    this.externalCallReporter = new ExternalCallReporter(conversation);
  }

  handleEvent(event: ConversationEvent): void {
    if (event.type === 'approval-requested') this.addApproval(event.approval);
    if (event.type === 'approval-decided') this.controllers.get(event.id)?.abort();
    if (event.type === 'call-suspended') this.addPendingCall(event.call);
    if (event.type === 'call-resumed') this.controllers.get(`call/${event.id}`)?.abort();
    this.externalCallReporter.handleEvent(event);
  }

  addPendingCall(call: PendingCall): void {
    const { conversation, options } = this;
    // The call may have had an approval with the same id.
    const key = `call/${call.id}`;
    if (this.controllers.has(key)) return;
    const { signal } = this.controllers.getOrInsert(key, new AbortController());
    const printCommand = (): void => printNotice(formatCompletionCommand(conversation.id, call));

    if (call.reason === 'callback' || !options.interactive) {
      printPendingCall(printNotice, call);
      printCommand();
    }
    if (call.reason === 'callback') return;
    const readLine = async (prompt: string): Promise<string | undefined> =>
      options.interactive ? promptDuringTurn(prompt, signal) : options.lineReader?.readLine(signal);
    this.promptQueue = this.promptQueue
      .then(async () => {
        if (options.interactive && !signal.aborted) await discardTypeAhead();
        if (signal.aborted) return;
        if (options.interactive) printPendingCall(printNotice, call);
        await promptForResult(conversation, call, getDecider(options).by, readLine);
      })
      .catch((error: Error) => {
        printError(error.message);
        if (!isPerdureError(error) || error.code !== 'call_not_pending') printCommand();
      });
  }

  addApproval(approval: PendingApproval): void {
    const { interactive, role = [] } = this.options;
    if (this.controllers.has(approval.id)) return;
    const controller = new AbortController();
    this.controllers.set(approval.id, controller);

    const hasRole = approval.roles?.some((requiredRole) => role.includes(requiredRole)) ?? true;
    if (interactive && hasRole && !approval.background) {
      this.promptQueue = this.promptQueue.then(() =>
        this.promptForDecision(approval, controller.signal).catch((error: Error) => {
          // Another client decided first. The `approval-decided` event names the decider.
          if (isPerdureError(error) && error.code === 'approval_not_pending')
            return printNotice('Too late: the call was already decided.');
          printError(error.message);
          this.printInstructions(approval);
        }),
      );
    } else {
      printApprovalRequest(approval);
      this.printInstructions(approval);
    }
  }

  /** Resolves when no prompt is open or queued. */
  waitUntilIdle(): Promise<void> {
    return this.promptQueue;
  }

  /** Cancels the open and queued prompts. */
  cancelPrompts(): Promise<void> {
    for (const controller of this.controllers.values()) controller.abort();
    return this.waitUntilIdle();
  }

  private async promptForDecision(approval: PendingApproval, signal: AbortSignal): Promise<void> {
    if (!signal.aborted) await discardTypeAhead();
    if (signal.aborted) return;
    printApprovalRequest(approval);
    for (;;) {
      const answer = await promptDuringTurn('Approve? (y, or n and a reason) ', signal);
      if (answer === undefined) return;
      const verdict = parseVerdict(answer);
      if (verdict) return this.conversation.decide(approval.id, { ...verdict, ...getDecider(this.options) });
    }
  }

  private printInstructions(approval: PendingApproval): void {
    printNotice(formatDecisionCommands(this.conversation.id, approval));
    if (!approval.background) printNotice('Waiting for a decision.', 'dim');
  }
}

/** Resolves to undefined if `signal` aborts, or the user presses Ctrl-C. */
async function promptDuringTurn(prompt: string, signal: AbortSignal): Promise<string | undefined> {
  const answer = await promptLine(prompt, { signal });
  // In raw mode, readline consumes Ctrl-C. Re-emit it as SIGINT to stop the turn.
  if (answer.type === 'quit') process.emit('SIGINT', 'SIGINT');
  return answer.type === 'line' ? answer.text : undefined;
}

function printApprovalRequest(approval: PendingApproval): void {
  printNotice(`${approval.tool} needs approval`, 'yellow');
  printNotice(describeApproval(approval));
}

/** Only "y" or "yes" approves. Returns undefined for other text, such as "yes, but only half". */
function parseVerdict(text: string): { approved: boolean; reason?: string } | undefined {
  if (/^y(es)?$/i.test(text)) return { approved: true };
  const denial = /^no?(?:[\s,.:;]+(.*))?$/is.exec(text);
  return denial ? { approved: false, reason: denial[1] || undefined } : undefined;
}
