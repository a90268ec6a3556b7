import { getTimeMs, runRepeatedly } from '../harness/timing.mjs';
import { median } from '../libraries/index.mjs';
import { createQuestion, PLAIN, parseTimestamps } from '../work/script.mjs';

const STREAMED = { ...PLAIN, modelMs: 500, tokens: 100, tokenMs: 20 };

/** Starts a streamed turn. Each `read()` is one more reader, and returns how late each token reached it. */
export async function startStream(chat) {
  const { message, check } = createQuestion(STREAMED);
  const turn = await chat.send(message, { stream: true });
  return async function read(events = turn.events()) {
    const lagsMs = [];
    let text = '';
    for await (const event of events) {
      if (event.type !== 'text-delta') continue;
      text += event.text;
      lagsMs.push(...parseTimestamps(event.text).map((writtenAt) => getTimeMs() - writtenAt));
    }
    check(text);
    return lagsMs;
  };
}

export function computeLagFigures(readers) {
  return {
    'First token, model to reader, ms': median(readers.map(([first]) => first)),
    'Median token, model to reader, ms': median(readers.flat()),
  };
}

/** Streams a turn in each of `count` new conversations at once. */
export async function measureStreams({ createChat }, count) {
  const startedAt = getTimeMs();
  const readers = await runRepeatedly(count, async () => (await startStream(createChat()))(), count);
  return { ...computeLagFigures(readers), 'All streams, ms': getTimeMs() - startedAt };
}
