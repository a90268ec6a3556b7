// A server without a tool parser for its model returns the model's tool call as text. Such a call never
// runs: text can quote a call from a user or a tool result.
import { isObject } from '../../core/json';
import type { ModelReply, ModelRequest } from '../../providers/contract';

/** How the chat templates of open models start a call. */
const CALL_MARKERS = [
  '<tool_call>',
  '<tool_calls>',
  '<tool_use>',
  '<toolcall>',
  '<TOOLCALL>',
  '<function=',
  '<function_call>',
  '<function_calls>',
  '<invoke name=',
  '<minimax:tool_call>',
  '<seed:tool_call>',
  '<start_function_call>',
  '<|tool_call',
  '<|python_tag|>',
  '<|python_start|>',
  '<|channel|>commentary to=',
  '<｜tool▁call',
  '<｜DSML｜',
  '[TOOL_CALLS]',
  '[TOOL_REQUEST]',
  'functools[',
  '```tool_code',
  '```tool_call',
];
const CALL_MARKER = new RegExp(CALL_MARKERS.map((marker) => RegExp.escape(marker)).join('|'));
const MARKDOWN_CODE = /```(?!tool_c)[^]*?```|(?<!`)`[^`\n]+`(?!`)/g;
const CALL_END = /[>}\])`]$/;

/** Whether `reply` has no tool call, and its text is a call or ends in a call to a tool of `request`. */
export function hasUnparsedCall({ content, stop }: ModelReply, { tools, output }: ModelRequest): boolean {
  if (tools.length === 0 || stop !== 'complete' || content.some(({ type }) => type === 'tool-call'))
    return false;
  const text = content
    .map((part) => (part.type === 'text' ? part.text : ''))
    .join('')
    .trim();
  if (text.search(CALL_MARKER) === 0 && CALL_END.test(text)) return true;

  const toolNames = tools.map(({ name }) => name);
  const json = parseFencedJson(text);
  // A structured answer can have any shape, and its own schema checks it.
  if (json !== undefined) return !output && [json].flat().some((value) => isCallObject(value, toolNames));

  const prose = text.replace(MARKDOWN_CODE, '');
  const markerIndex = prose.search(CALL_MARKER);
  if (markerIndex < 0 || !toolNames.some((name) => prose.includes(name, markerIndex))) return false;
  const startsLine = markerIndex === 0 || prose[markerIndex - 1] === '\n';
  return startsLine || CALL_END.test(prose);
}

/** Withholds the text of a reply that starts with a call marker, until `flush` is called. */
export function createCallMarkerBuffer(onText: (delta: string) => void): {
  addText(delta: string): void;
  flush(): void;
} {
  let state: 'undecided' | 'withholding' | 'forwarding' = 'undecided';
  let text = '';
  let prefix = '';
  const flush = (): void => {
    state = 'forwarding';
    if (text) onText(text);
    text = '';
  };
  const addText = (delta: string): void => {
    text += delta;
    if (state === 'forwarding') return flush();
    if (state === 'withholding') return;
    prefix = (prefix + delta).trimStart();
    if (prefix.search(CALL_MARKER) === 0) state = 'withholding';
    else if (!CALL_MARKERS.some((marker) => marker.startsWith(prefix))) flush();
  };
  return { addText, flush };
}

function parseFencedJson(text: string): unknown {
  const json = text.replace(/^```(?:json)?|```$/g, '');
  try {
    return /^\s*[{[]/.test(json) ? JSON.parse(json) : undefined;
  } catch {
    return undefined;
  }
}

function isCallObject(value: unknown, toolNames: readonly string[]): boolean {
  const call = isObject(value) && isObject(value.function) ? value.function : value;
  return (
    isObject(call) && toolNames.includes(call.name as string) && ('arguments' in call || 'parameters' in call)
  );
}
