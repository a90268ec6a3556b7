// The SDKs buffer a server-sent event or an error body of any size before Perdure sees it.
import { PerdureError } from '../../core/errors';
import { LIMITS } from '../../core/limits';

/** One event can hold a whole reply and the prompt, with every character escaped. */
const MAX_MODEL_EVENT_BYTES = 8 * LIMITS.recordBytes;
const EVENT_END = /\n\r?\n|\r\r/;

/** Returns a copy of `response` whose body fails past `maxBytes`: in one event if `isEventStream`, else in all. */
export function limitResponse(response: Response, maxBytes: number, isEventStream: boolean): Response {
  if (!response.body) return response;
  const { status, statusText, headers, url, redirected } = response;
  const body = limitBody(response.body, maxBytes, isEventStream);
  // The constructor rejects some statuses and reason phrases that `fetch` accepts.
  return Object.defineProperties(new Response(body, { headers }), {
    status: { value: status },
    ok: { value: response.ok },
    statusText: { value: statusText },
    url: { value: url },
    redirected: { value: redirected },
  });
}

/** The `fetch` of the SDK clients that Perdure creates. `limitModelRequest` limits a successful response. */
export async function fetchModelResponse(...args: Parameters<typeof fetch>): Promise<Response> {
  const response = await fetch(...args);
  return response.ok ? response : limitResponse(response, MAX_MODEL_EVENT_BYTES, false);
}

/** Limits the body, and passes each chunk to `onChunk`. The SDKs read the body only once `request` is awaited. */
export async function limitModelRequest(
  request: PromiseLike<unknown> & { asResponse?(): Promise<Response> },
  onChunk: (chunk: Uint8Array) => void,
): Promise<unknown> {
  const response = await request.asResponse?.();
  if (response?.body instanceof ReadableStream) {
    const value = limitBody(response.body, MAX_MODEL_EVENT_BYTES, true, onChunk);
    Object.defineProperty(response, 'body', { value });
  }
  return request;
}

function limitBody(
  body: ReadableStream<Uint8Array>,
  maxBytes: number,
  isEventStream: boolean,
  onChunk?: (chunk: Uint8Array) => void,
): ReadableStream<Uint8Array> {
  let bytes = 0;
  let previousEnd = '';
  const addChunk = (chunk: Uint8Array): void => {
    bytes += chunk.length;
    if (bytes > maxBytes) {
      const message = `The server sent a message of over ${maxBytes} bytes. Check its URL, or request less.`;
      throw new PerdureError('too_large', message);
    }
    if (isEventStream) {
      const text = previousEnd + Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString('latin1');
      if (EVENT_END.test(text)) bytes = 0;
      previousEnd = text.slice(-2);
    }
    onChunk?.(chunk);
  };
  // Not `pipeThrough`, which takes twice the CPU time for each response.
  const reader = body.getReader();
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    const { done, value } = await reader.read();
    if (done) return controller.close();
    try {
      addChunk(value);
    } catch (error) {
      controller.error(error);
      return reader.cancel(error);
    }
    controller.enqueue(value);
  };
  return new ReadableStream({ pull, cancel: (reason) => reader.cancel(reason) }, { highWaterMark: 0 });
}
