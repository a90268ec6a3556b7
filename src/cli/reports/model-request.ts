import { getText, getToolCalls, type Message } from '../../core/messages';
import type { ModelRequest } from '../../core/request/types';
import { print } from '../terminal';

/** Prints every text in full. Only `--json` has the schemas and the reasoning. */
export function printModelRequest(request: ModelRequest): void {
  const { instructions, tools, toolChoice, maxOutputTokens, messages } = request;
  print('Instructions', 'bold');
  print(instructions);
  print('\nTools', 'bold');
  for (const { name, description } of tools) print(`${name}: ${description}`);
  print(`Tool choice: ${typeof toolChoice === 'string' ? toolChoice : toolChoice.name}`, 'dim');
  if (maxOutputTokens !== undefined) print(`Maximum output tokens: ${maxOutputTokens}`, 'dim');
  for (const message of messages) {
    print(`\n${message.role === 'tool' ? `tool ${message.name} (${message.callId})` : message.role}`, 'bold');
    // Indented, so that no text can pass for the start of another message.
    for (const text of listTexts(message)) print(text.replace(/^/gm, '  '));
  }
}

function listTexts(message: Message): string[] {
  if (message.role === 'assistant') {
    const calls = getToolCalls(message).map((call) => `${call.name} (${call.id}) ${call.arguments}`);
    return [getText(message), ...calls].filter(Boolean);
  }
  const files = (message.files ?? []).map(({ name, mediaType }) => `File: ${name} (${mediaType})`);
  return [message.role === 'user' ? message.text : JSON.stringify(message.result), ...files];
}
