// The client's process: it puts the load on one side, through that side's own client.
import { randomUUID } from 'node:crypto';
import { measureHistory } from '../harness/history.mjs';
import { getTimeMs, runRepeatedly, measureMs } from '../harness/timing.mjs';
import { listRecordedTurns, readRecording } from '../work/recording.mjs';
import { createQuestion, parseTimestamps } from '../work/script.mjs';

const STREAM_TIMEOUT_MS = 75_000;

export async function start({ directory, ...settings }) {
  const { connectSide, versions } = await import(`../${directory}/client.mjs`);
  const side = await connectSide(settings);
  const { serverVersion } = await side.temporal.workflowService.getSystemInfo({});

  async function runConversation(shape, send = side.run) {
    const id = randomUUID();
    const { message, check } = createQuestion(shape);
    const ms = await measureMs(async () => check(await send(id, message)));
    return { id, ms };
  }

  async function runStreamed(shape) {
    const arrivals = [];
    const sentAt = getTimeMs();
    const { id } = await runConversation(shape, async (id, message) => {
      const answer = await side.chat(id, message, (text) => arrivals.push({ text, at: getTimeMs() }));
      if (arrivals.map(({ text }) => text).join('') !== answer)
        throw new Error('The stream differs from the answer.');
      return answer;
    });
    const lagsMs = arrivals.flatMap(({ text, at }) =>
      parseTimestamps(text).map((writtenAt) => at - writtenAt),
    );
    return { id, lagsMs, fromSendMs: arrivals[0].at - sentAt };
  }

  /** The lag of each token of one answer. It does not wait for the turn's result after the last token. */
  async function measureTokenLags(shape) {
    const { message, check } = createQuestion(shape);
    const { promise: lastToken, resolve, reject } = Promise.withResolvers();
    setTimeout(() => reject(new Error(`A stream took over ${STREAM_TIMEOUT_MS} ms.`)), STREAM_TIMEOUT_MS);
    const lagsMs = [];
    let answer = '';
    const result = side.chat(randomUUID(), message, (text) => {
      answer += text;
      lagsMs.push(...parseTimestamps(text).map((writtenAt) => getTimeMs() - writtenAt));
      if (lagsMs.length === shape.tokens) resolve();
    });
    await Promise.race([lastToken, result]);
    check(answer);
    return lagsMs;
  }

  return {
    info: { ...versions, server: serverVersion },
    async run(shape, count, concurrency) {
      const startedAt = getTimeMs();
      const conversations = await runRepeatedly(count, () => runConversation(shape), concurrency);
      return { conversations, ms: getTimeMs() - startedAt };
    },
    runStreamed,
    measureTokenLags,
    runUnstreamed: (shape) => runConversation(shape, side.chat),
    async replayRecording(count, concurrency) {
      const conversations = readRecording()
        .conversations.slice(0, count)
        .map((_, index) => listRecordedTurns(index));
      const replay = (index) => side.replayTurns(randomUUID(), conversations[index]);
      const ms = await measureMs(() => runRepeatedly(conversations.length, replay, concurrency));
      return { turnCount: conversations.flat().length, ms };
    },
    measureHistory: (id) => measureHistory(side.temporal, id),
  };
}
