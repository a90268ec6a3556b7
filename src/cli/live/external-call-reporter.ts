import type { Conversation, ConversationEvent } from '../../sdk';
import { describeExternalCall } from '../reports/waiting';
import { printNotice } from '../terminal';

const REPORT_DELAY_MS = 2_000;

/** Names the task queue of each activity or workflow tool that is still running after `REPORT_DELAY_MS`. No event has it. */
export class ExternalCallReporter {
  private readonly unreportedCallIds = new Set<string>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly conversation: Conversation<unknown>) {}

  handleEvent(event: ConversationEvent): void {
    if (event.type === 'tool-call') this.unreportedCallIds.add(event.callId);
    if (event.type === 'tool-result') this.unreportedCallIds.delete(event.callId);
    if (event.type === 'tool-call' || event.type === 'approval-decided') {
      clearTimeout(this.timer);
      // The turn's own reader reports a connection error.
      this.timer = setTimeout(() => void this.reportCalls().catch(() => undefined), REPORT_DELAY_MS).unref();
    }
  }

  private async reportCalls(): Promise<void> {
    if (this.unreportedCallIds.size === 0) return;
    for (const call of (await this.conversation.status()).externalCalls)
      if (this.unreportedCallIds.delete(call.callId))
        printNotice(describeExternalCall(call), call.hasWorker ? 'dim' : 'yellow');
  }
}
