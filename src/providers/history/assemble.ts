import type { AssistantMessage, Message, ToolCallPart } from '../../core/messages';
import type { ToolResult } from '../../core/tool-result';
import { isBlank } from '../shared/content';
import { type Entry, HistoryImportError } from './entries';

interface OpenCall {
  sourceId: string;
  sourceIndex: number;
  call: ToolCallPart;
  result?: ToolResult;
}

/** Builds a transcript in which every call is followed by its one result, in call order. */
export class TranscriptAssembler {
  private readonly messages: Message[] = [];
  private openCalls: OpenCall[] = [];
  private callCount = 0;

  addEntry(entry: Entry, index: number): void {
    if (entry.role === 'tool') return this.addResult(entry.callId, entry.result);
    if (entry.role === 'assistant') return this.addReply(entry, index);
    if (isBlank(entry.text)) return;
    this.closeCalls();
    this.messages.push(entry);
  }

  finish(): Message[] {
    this.closeCalls();
    if (this.messages[0]?.role !== 'assistant') return this.messages;
    // Chats often open with a greeting, but a request must open with the user.
    return [{ role: 'user', text: '(The conversation begins.)', note: true }, ...this.messages];
  }

  private addReply(entry: Extract<Entry, { role: 'assistant' }>, index: number): void {
    const parts = entry.content.filter((part) => part.type !== 'text' || !isBlank(part.text));
    if (parts.length === 0) return;
    if (this.openCalls.some(({ result }) => result)) this.closeCalls();

    // Responses spreads one reply over several items.
    const last = this.messages.at(-1);
    const continues = last?.role === 'assistant' && (entry.continuesReply ?? this.openCalls.length > 0);
    const reply: AssistantMessage = continues ? last : { role: 'assistant', content: [] };
    if (!continues) this.messages.push(reply);
    for (const part of parts) reply.content.push(part.type === 'text' ? part : this.openCall(part, index));
  }

  private openCall(source: ToolCallPart, sourceIndex: number): ToolCallPart {
    const call = { ...source, id: `call_h${++this.callCount}` };
    this.openCalls.push({ sourceId: source.id, sourceIndex, call });
    return call;
  }

  /** Calls that share an id, or have none, are matched to results in order. */
  private addResult(sourceId: string, result: ToolResult): void {
    const open = this.openCalls.find((each) => each.sourceId === sourceId && !each.result);
    if (!open) {
      throw new HistoryImportError(
        `is a result for "${sourceId}", but the reply before it has no unanswered call with that id. Remove the result, or add its call.`,
      );
    }
    open.result = result;
  }

  private closeCalls(): void {
    for (const { call, result, sourceId, sourceIndex } of this.openCalls) {
      if (!result) {
        throw new Error(
          `history[${sourceIndex}] calls ${call.name} ("${sourceId}"), and no result follows it. Add the result directly after the reply, or remove the call.`,
        );
      }
      this.messages.push({ role: 'tool', callId: call.id, name: call.name, result });
    }
    this.openCalls = [];
  }
}
