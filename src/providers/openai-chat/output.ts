// On many servers `response_format` prevents tool calls, so the model would have to invent its answer.
import { OUTPUT_REPAIR_NOTE, type Message } from '../../core/messages';
import type { ModelRequest } from '../contract';
import { toJson } from '../shared/encode';
import type { VendorDialect } from '../vendor-dialects';

interface OutputMode {
  sendsResponseFormat: boolean;
  sendsTools: boolean;
  /** Describes the schema in the system message. */
  instruction?: string;
}

export function selectOutputMode(request: ModelRequest, { responseFormat }: VendorDialect): OutputMode {
  const hasTools = request.tools.length > 0;
  if (!request.output) return { sendsResponseFormat: false, sendsTools: hasTools };
  if (responseFormat === 'always' || (responseFormat === 'without-tools' && !hasTools))
    return { sendsResponseFormat: true, sendsTools: hasTools };

  const { $schema, ...schema } = request.output;
  const isEnforced =
    responseFormat === 'without-tools' &&
    (request.toolChoice === 'none' || (request.toolChoice === 'auto' && hasRepairFailed(request.messages)));
  return {
    sendsResponseFormat: isEnforced,
    sendsTools: hasTools && !isEnforced,
    instruction: `${hasTools ? 'First call any tools that you need. ' : ''}Your final answer must be one JSON object, with no other text, that matches this JSON Schema: ${toJson(schema)}`,
  };
}

/** Whether the model had tool results, and then gave two answers in a row that did not match the schema. */
function hasRepairFailed(messages: readonly Message[]): boolean {
  let repairCount = 0;
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = messages[index] as Message;
    if (message.role === 'tool') return repairCount >= 2;
    if (message.role !== 'user') continue;
    if (!message.note) return false;
    if (message.text.startsWith(OUTPUT_REPAIR_NOTE)) repairCount++;
  }
  return false;
}
