// Reads server-sent events with `fetch`, because `EventSource` cannot send a credential.
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { ApiError, sendRequest } from './api';
import type { GatewayEvent } from './types';

/** The gateway sends a comment every 15 s. */
const IDLE_TIMEOUT_MS = 45_000;

/** Yields `open`, the events and, if the conversation closes, `end`. Returns if the caller should reconnect. */
export async function* readEventStream(
  path: string,
  signal: AbortSignal,
): AsyncGenerator<GatewayEvent | 'open' | 'end'> {
  const controller = new AbortController();
  const disconnect = (): void => controller.abort();
  // Over HTTP/1.1, a browser's tabs share six connections to a host.
  document.addEventListener('visibilitychange', disconnect, { signal: controller.signal });
  let idleTimer = setTimeout(disconnect, IDLE_TIMEOUT_MS);
  const messages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  try {
    const response = await sendRequest(path, { signal: AbortSignal.any([signal, controller.signal]) });
    yield 'open';
    const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(idleTimer);
      idleTimer = setTimeout(disconnect, IDLE_TIMEOUT_MS);
      parser.feed(chunk.value);
      for (const { event, data } of messages.splice(0)) {
        if (event !== 'problem') {
          yield event === 'end' ? 'end' : (JSON.parse(data) as GatewayEvent);
          continue;
        }
        const { status, code, detail } = JSON.parse(data) as { status: number; code: string; detail: string };
        if (code !== 'reconnect') throw new ApiError(status, code, detail);
      }
    }
  } catch (error) {
    // After a lost connection, the next request reports whether the gateway is down.
    if (error instanceof ApiError && !controller.signal.aborted) throw error;
  } finally {
    clearTimeout(idleTimer);
    disconnect();
  }
}
