// The airline workload: recorded support conversations, in OpenAI's Chat format.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';

/** The recording has another licence, so it is not in the repository. */
export const RECORDING_FILE = path.join(import.meta.dirname, '../../../shared/workloads/airline.json.gz');
export const AIRLINE_AGENT = 'airline';
const UNRECORDED_ANSWER = 'The recording ends here.';

let recording;

export function readRecording() {
  return (recording ??= JSON.parse(gunzipSync(readFileSync(RECORDING_FILE))));
}

/** The answered turns of a conversation. Each message has a tag that locates it in the recording. */
export function listRecordedTurns(conversationIndex) {
  const { messages } = readRecording().conversations[conversationIndex];
  const turns = [];
  for (const [index, { role, content, tool_calls: calls }] of messages.entries()) {
    if (role === 'user' && index < messages.length - 1)
      turns.push({
        message: `<recording ${conversationIndex} ${index}>${content}`,
        answer: UNRECORDED_ANSWER,
      });
    else if (role === 'assistant' && !calls) turns.at(-1).answer = content;
  }
  return turns;
}

/**
 * The reply that follows the tagged `question` and the `results` of its turn.
 * A call gets the extra argument `resultPath`, from which its tool reads the recorded result.
 */
export function createRecordedReply(question, results) {
  const tag = /^<recording (\d+) (\d+)>/.exec(question);
  const conversationIndex = Number(tag[1]);
  const { messages } = readRecording().conversations[conversationIndex];
  // Each recorded reply has at most one call, so a step is two messages.
  const index = Number(tag[2]) + 1 + 2 * results.length;
  const [actual, expected] = [results.at(-1), messages[index - 1].content];
  if (actual !== undefined && ![expected, JSON.stringify(expected)].some((text) => actual.includes(text)))
    return { tokens: [`Expected the result ${expected}, received ${actual}`] };
  if (index === messages.length) return { tokens: [UNRECORDED_ANSWER] };

  const { content, tool_calls: calls } = messages[index];
  return {
    tokens: content ? [content] : undefined,
    calls: calls?.map(({ function: call }) => ({
      id: `${conversationIndex}-${index}`,
      name: call.name,
      arguments: JSON.stringify({
        ...JSON.parse(call.arguments),
        resultPath: [conversationIndex, index + 1],
      }),
    })),
  };
}
