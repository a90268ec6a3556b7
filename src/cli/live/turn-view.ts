import type { ToolResult } from '../../core/tool-result';
import type { ConversationEvent, TurnResult } from '../../sdk';
import { describeDecision } from '../reports/inbox';
import { formatDollars, formatTime } from '../reports/format';
import { formatUserMessage } from '../reports/messages';
import { describeModelRetry, describeResolution, formatOneLine } from '../reports/recovery';
import { formatToolCall, formatToolProgress, formatToolResult } from '../reports/tool-lines';
import { printError, printJson, printNotice } from '../terminal';
import { AnswerPrinter } from './answer-printer';

export interface TurnView {
  /** Ignores `turn-end`: the result is passed to `end`. */
  show(event: ConversationEvent): void;
  /** `complete` is false if the events could not be read to the end. */
  end(result: TurnResult<unknown>, complete: boolean): void;
}

interface ToolCallReport {
  name: string;
  /** The raw JSON text from the model. */
  arguments: string;
  result?: ToolResult;
  durationMs?: number;
}

/** Prints the model's text to stdout and progress to stderr. Reusable across turns. */
export function createTextView(): TurnView {
  const answer = new AnswerPrinter();
  const toolNames = new Map<string, string>();
  return {
    show(event) {
      switch (event.type) {
        case 'text-delta':
          return answer.append(event.text);
        case 'step-reset':
          return answer.discardDraft();
        case 'step-end':
          return answer.commitDraft();
        case 'tool-call':
          // A reply's calls follow its text, and only a committed reply has any.
          answer.commitDraft();
          answer.flush();
          toolNames.set(event.callId, event.name);
          return printNotice(...formatToolCall(event));
        case 'tool-progress':
          return printNotice(
            ...formatToolProgress(toolNames.get(event.callId) ?? event.callId, event.progress),
          );
        case 'tool-result':
          toolNames.delete(event.callId);
          return printNotice(...formatToolResult(event));
        case 'approval-decided':
          return printNotice(`The call was ${describeDecision(event.decision)}`, 'yellow');
        case 'model-retry':
          return printNotice(describeModelRetry(event), 'yellow');
        case 'outcome-resolved':
          return printNotice(describeResolution(event.tool, event.resolution), 'yellow');
        case 'user-message':
          if (event.author) printNotice(formatUserMessage(event), 'bold');
          return;
        case 'reminder-set':
          return printNotice(
            formatOneLine(`Reminder ${event.reminder.id} is due at ${formatTime(event.reminder.dueAt)}.`),
            'dim',
          );
        case 'reminder-cancelled':
          return printNotice(formatOneLine(`Reminder ${event.id} was cancelled.`), 'dim');
        case 'paused':
        case 'resumed':
          return printNotice(formatOneLine(`The conversation was ${event.type} by ${event.by}.`), 'yellow');
        case 'handoff':
          return printNotice(`${event.from} transferred the conversation to ${event.to}.`, 'yellow');
        case 'compaction':
          return printNotice('Older steps were summarised to fit the context window.', 'dim');
      }
    },
    end({ status, text, output, error, fallbacks = [], model, usage }, complete) {
      // The text of a refusal is only in the result, not in an event.
      if (!complete || status === 'refused') answer.replace(text);
      answer.flush(output);
      for (const fallback of fallbacks)
        printNotice(`${fallback.model} was passed over: ${fallback.message} (${fallback.code})`, 'yellow');
      if (fallbacks.length > 0 && model) printNotice(`The last reply came from ${model}.`, 'yellow');
      if (usage.cost) printNotice(`Cost: ${formatDollars(usage.cost)}`, 'dim');
      if (status === 'stopped') printNotice('The turn was stopped.', 'yellow');
      else if (status === 'paused')
        printNotice('The message is stored. A person has taken over, so the model does not answer.', 'dim');
      else if (error) printError(`${error.message} (${error.code})`);
    },
  };
}

/** One document for each turn, when it ends. */
export function createJsonView(conversationId: string, indent: number): TurnView {
  const calls = new Map<string, ToolCallReport>();
  return {
    show(event) {
      if (event.type === 'model-retry') printNotice(describeModelRetry(event), 'yellow');
      if (event.type === 'tool-call')
        calls.set(event.callId, { name: event.name, arguments: event.arguments });
      if (event.type === 'tool-result')
        Object.assign(calls.get(event.callId) ?? {}, { result: event.result, durationMs: event.durationMs });
    },
    end(result, complete) {
      printJson({ conversationId, ...result, toolCalls: complete ? [...calls.values()] : undefined }, indent);
      calls.clear();
    },
  };
}
