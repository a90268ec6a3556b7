import { setTimeout as delay } from 'node:timers/promises';
import { runRepeatedly, measureMs } from '../../harness/timing.mjs';
import { createQuestion, PLAIN } from '../../work/script.mjs';
import { createHttpClient } from '../http-client.mjs';
import { computeLagFigures, startStream } from '../read-stream.mjs';

export const description = 'streams that stay open on one gateway, each of a conversation of its own';
export const usualSize = 20;
export const unit = 'streams';

/** Past the 40 seconds in which a quiet conversation's poll slows down. */
const POLL_BACKOFF_MS = 42_000;
const IDLE_MS = 5_000;

/** Leaves the stream open. */
async function* readNextTurn(events) {
  for (let event; event?.type !== 'turn-end';) yield (event = (await events.next()).value);
}

export async function measure({ size, setUp }) {
  const gateway = await (await setUp()).addGateway();
  const http = createHttpClient(gateway.info.url);

  async function open() {
    const chat = http.createChat();
    const { message, check } = createQuestion(PLAIN);
    await chat.send(message);
    const events = chat.events();
    let answer;
    for await (const { result } of readNextTurn(events)) answer = result?.text;
    check(answer);
    return { chat, events };
  }
  const answer = async ({ chat, events }) => (await startStream(chat))(readNextTurn(events));
  const addLabelPrefix = (label, readers) =>
    Object.entries(computeLagFigures(readers)).map(([name, value]) => [`${label}. ${name}`, value]);

  const streams = await runRepeatedly(size, open, 20);
  await delay(POLL_BACKOFF_MS);
  const before = await gateway.call.getUsage();
  await delay(IDLE_MS);
  const after = await gateway.call.getUsage();
  const alone = await runRepeatedly(Math.min(size, 3), (index) => answer(streams[index]));
  let together;
  const ms = await measureMs(async () => (together = await Promise.all(streams.map(answer))));
  return {
    'All idle. Gateway CPU, % of a core': (100 * (after.cpuMs - before.cpuMs)) / IDLE_MS,
    ...Object.fromEntries([
      ...addLabelPrefix('One answers', alone),
      ...addLabelPrefix('All answer', together),
    ]),
    'All answer. Until the last ends, ms': ms,
    'Gateway peak memory, MB': (await gateway.call.getUsage()).peakMb,
  };
}
