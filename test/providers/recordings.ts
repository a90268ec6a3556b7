import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { WireJson } from '../support/mock-provider/types';
import { formatDataEvent, formatNamedEvent } from '../support/mock-provider/wire';

/** Real vendor traffic under other licences, so it is read in place. */
export const RECORDED = resolve(__dirname, '../../../shared/recorded');

export interface Recording {
  status: number;
  body: string;
}

/** The responses in one file, each as a stream unless it is an error. */
export function readRecording(file: string): Recording[] {
  const text = readFileSync(resolve(RECORDED, file), 'utf8');
  if (file.endsWith('.sse')) return [{ status: 200, body: `${text}\n\n` }];
  if (file.endsWith('-body.json')) return [{ status: 400, body: text }];

  const api = file.split('/')[0] as keyof typeof TO_EVENTS;
  const stream = (events: WireJson[]) => ({
    status: 200,
    body:
      api === 'openai-chat'
        ? `${events.map(formatDataEvent).join('')}data: [DONE]\n\n`
        : events.map(formatNamedEvent).join(''),
  });
  if (file.endsWith('.jsonl')) {
    const streams = text.trim().split(/\n(?=\{"type":"response\.created")/);
    return streams.map((lines) => stream(lines.split('\n').map((line) => JSON.parse(line))));
  }
  return JSON.parse(text).map(({ status, response }: WireJson) =>
    status === 200 ? stream(TO_EVENTS[api](response)) : { status, body: JSON.stringify(response) },
  );
}

export const TO_EVENTS = {
  anthropic: ({ content, stop_reason, usage, ...message }: WireJson) => [
    { type: 'message_start', message: { ...message, content: [], usage: { ...usage, output_tokens: 1 } } },
    ...content.flatMap(createBlockEvents),
    { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: usage.output_tokens } },
    { type: 'message_stop' },
  ],
  'openai-responses': (response: WireJson) => [
    ...response.output.flatMap((item: WireJson) => [
      ...(item.type === 'message' ? item.content : []).map(({ text }: WireJson) => ({
        type: 'response.output_text.delta',
        delta: text,
      })),
      { type: 'response.output_item.done', item },
    ]),
    { type: `response.${response.status}`, response },
  ],
  'openai-chat': ({ choices: [{ message, finish_reason }], usage }: WireJson) => [
    { choices: [{ index: 0, delta: message }] },
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    { choices: [], usage },
  ],
};

function createBlockEvents(block: WireJson, index: number) {
  const events = (empty: object, ...deltas: object[]) => [
    { type: 'content_block_start', index, content_block: { ...block, ...empty } },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
  if (block.type === 'text') return events({ text: '' }, { type: 'text_delta', text: block.text });
  if (block.type === 'tool_use') {
    return events({ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) });
  }
  return events(
    { thinking: '', signature: '' },
    { type: 'thinking_delta', thinking: block.thinking },
    { type: 'signature_delta', signature: block.signature },
  );
}
