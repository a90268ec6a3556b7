import type { Context } from 'hono';
import { streamSSE } from 'hono/streaming';
import { Problem } from './problem';
import type { Slot } from './quotas';
import type { EventStream } from './route';

/** Proxies close idle connections. */
const KEEP_ALIVE_MS = 15_000;
/** The time allowed for writing the last messages. A stalled client would block them indefinitely. */
const FLUSH_TIMEOUT_MS = 2_000;

/** Releases the slot when the stream ends. */
export function sendStream(
  http: Context,
  source: EventStream,
  slot: Slot,
  toProblem: (error: unknown) => Problem,
): Response {
  for (const [name, value] of Object.entries({ 'x-accel-buffering': 'no', ...source.headers }))
    http.header(name, value);
  return streamSSE(http, async (stream) => {
    const keepAlive = (): void => void stream.write(':\n\n');
    const timer = setInterval(keepAlive, KEEP_ALIVE_MS);
    slot.signal.addEventListener('abort', () => setTimeout(() => stream.abort(), FLUSH_TIMEOUT_MS).unref());
    stream.onAbort(() => slot.release());
    keepAlive();
    try {
      let next = await source.messages.next();
      for (; !next.done; next = await source.messages.next()) await stream.writeSSE(next.value);
      if (!next.value) throw new Problem('reconnect');
    } catch (error) {
      await stream.writeSSE(
        source.createErrorEvent(toProblem(slot.signal.aborted ? new Problem('reconnect') : error)),
      );
    } finally {
      clearInterval(timer);
      slot.release();
    }
  });
}
