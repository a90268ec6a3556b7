import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';

/** Recorded conversations under another licence, so they are read in place. */
export const RECORDING_FILE = resolve(__dirname, '../../../shared/workloads/airline.json.gz');
/** The answer to a turn whose recording ends on a tool result. */
const UNRECORDED_ANSWER = 'The recording ends here.';

export interface RecordedCall {
  id: string;
  name: string;
  args: string;
  result: string;
}

export interface RecordedTurn {
  message: string;
  /** The replies before the answer. Each has one call. */
  steps: { text?: string; call: RecordedCall }[];
  answer: string;
}

export const isWrite = ({ name }: { name: string }) => /^(book|update|cancel|send|transfer)_/.test(name);
export const isFailure = ({ result }: RecordedCall) => result.startsWith('Error');
export const listCalls = (turns: RecordedTurn[]) =>
  turns.flatMap(({ steps }) => steps.map(({ call }) => call));

export function readRecording(): { instructions: string; conversations: RecordedTurn[][] } {
  const { instructions, conversations } = JSON.parse(gunzipSync(readFileSync(RECORDING_FILE)).toString());
  return { instructions, conversations: conversations.map(({ messages }) => splitTurns(messages)) };
}

/** Call ids repeat, so a result is matched by position. A last message with no reply is omitted. */
function splitTurns(messages): RecordedTurn[] {
  const turns: RecordedTurn[] = [];
  for (const [index, { role, content, tool_calls: calls }] of messages.entries()) {
    if (role === 'user' && index < messages.length - 1)
      turns.push({ message: content, steps: [], answer: UNRECORDED_ANSWER });
    else if (calls) {
      const [{ id, function: target }] = calls;
      const call = { id, name: target.name, args: target.arguments, result: messages[index + 1].content };
      turns.at(-1).steps.push({ text: content ?? undefined, call });
    } else if (role === 'assistant') turns.at(-1).answer = content;
  }
  return turns;
}
