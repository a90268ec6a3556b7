// Builds a model request from log entries. The worker sends the result, and the client shows it.
import type { Prompt } from '../definition';
import {
  indexMessages,
  maskDroppedEntries,
  type CompactionEntry,
  type Entry,
  type IndexedMessage,
} from '../log';
import type { AssistantMessage, FileReference, UserMessage } from '../messages';
import { labelAuthor } from './authors';
import type { ModelRequest, ToolChoice } from './types';
import { maskWithdrawnInput } from './withdrawn-input';

export interface RequestContent {
  prompt: Prompt;
  compaction?: CompactionEntry;
  /** The messages after the summary, if there is one. */
  indexedMessages: IndexedMessage[];
  /** As base64. */
  files: Map<FileReference, string>;
  cacheKey: string;
}

/** The summary and the messages that a model sees of `window`, which starts at log index `start`. */
export function selectMessages(
  window: readonly Entry[],
  start: number,
): Pick<RequestContent, 'compaction' | 'indexedMessages'> {
  const entries = maskDroppedEntries(window, start);
  return {
    compaction: entries.findLast((entry) => entry.type === 'compaction'),
    indexedMessages: indexMessages(maskWithdrawnInput(entries), start).map(labelAuthor),
  };
}

/** Only the replies of `modelName` from log index `reasoningFrom` on keep their reasoning. */
export function buildRequest(input: RequestContent, modelName: string, reasoningFrom: number): ModelRequest {
  const { prompt, compaction, indexedMessages, cacheKey } = input;
  const messages = indexedMessages.map(({ message, index }) =>
    message.role !== 'assistant' || (message.model === modelName && index >= reasoningFrom)
      ? message
      : removeNativeData(message),
  );
  return {
    instructions: prompt.instructions,
    messages: compaction ? [createSummaryMessage(compaction), ...messages] : messages,
    tools: prompt.tools,
    toolChoice: 'auto',
    parallelToolCalls: prompt.parallelToolCalls,
    output: prompt.output,
    cacheKey,
    readFile: (file) => input.files.get(file) as string,
  };
}

/** Forcing applies to a turn's first step only, so that the turn can end. */
export function getToolChoice({ toolChoice }: Prompt, isFirstStep: boolean): ToolChoice {
  if (toolChoice === 'none') return 'none';
  if (!isFirstStep || toolChoice === 'auto') return 'auto';
  return toolChoice === 'required' ? toolChoice : { name: toolChoice };
}

const neutralCopies = new WeakMap<AssistantMessage, AssistantMessage>();

function removeNativeData(message: AssistantMessage): AssistantMessage {
  if (!neutralCopies.has(message)) {
    const content = message.content
      .filter((part) => part.type !== 'reasoning')
      .map(({ native, ...part }) => part);
    neutralCopies.set(message, { role: 'assistant', content });
  }
  return neutralCopies.get(message) as AssistantMessage;
}

function createSummaryMessage({ summary, request, resultIndex }: CompactionEntry): UserMessage {
  const results = resultIndex
    ? `\n\nThe result_id of each earlier result that read_result can read, and its call:\n${resultIndex.join('\n')}`
    : '';
  const latest = request === undefined ? '' : `\n\nThe user's latest message, word for word:\n${request}`;
  return {
    role: 'user',
    text: `A summary of the conversation so far:\n${summary}${results}${latest}`,
    note: true,
  };
}
