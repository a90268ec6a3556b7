import { addAbortListener } from 'node:events';
import { PerdureError } from '../../core/errors';
import { isObject } from '../../core/json';
import { LIMITS } from '../../core/limits';
import { estimateMinBytes } from '../../core/size';
import { ModelError, type ModelCall, type ModelReply } from '../contract';
import { BodyObserver } from './body-observer';
import { createVendorError } from './errors';
import { InlineReasoningFilter } from './inline-reasoning';
import { checkReply, createMalformedEventError } from './malformed';

/** Deltas include metadata, and one API sends each item twice. The exact reply size is checked later. */
const MAX_STREAMED_BYTES = 4 * LIMITS.recordBytes;

/** Accumulates one API's raw events. Either method may throw a `ModelError` or a vendor's error object. */
export interface ReplyReader<Event> {
  /** Whether the vendor's end marker has arrived. */
  readonly ended: boolean;
  /** Returns the part of `event` that `addEvent` may retain. */
  getContent(event: Event): unknown;
  /** Whether `event` holds generated text, reasoning or a part of a tool call. */
  isOutput(event: Event): boolean;
  addEvent(event: Event): void;
  /** Called if the stream had a `[DONE]` line, which the SDK does not yield. */
  addDoneLine?(): void;
  /** Converts a response that was not streamed to events. Returns undefined unless `body` is a reply. */
  convertBody?(body: Record<string, unknown>): Event[] | undefined;
  getReply(): ModelReply;
}

interface StreamSource<Event> {
  open(signal: AbortSignal, onChunk: (chunk: Uint8Array) => void): PromiseLike<AsyncIterable<Event>>;
  idleTimeoutMs: number;
  /** True if the SDK applies the idle timeout to the body, since only the SDK sees ping events. */
  sdkHasIdleTimeout: boolean;
}

/** Reads one reply, and separates the reasoning at the start of its text. */
export async function readReply<Event>(
  source: StreamSource<Event>,
  createReader: (onText: (delta: string) => void) => ReplyReader<Event>,
  call: ModelCall,
): Promise<ModelReply> {
  const filter = new InlineReasoningFilter((delta) => call.onText(delta));
  const reader = createReader((delta) => filter.addText(delta));
  return filter.filterReply(await readStream(source, reader, call));
}

/** The SDKs end a truncated or aborted stream without an error, so only the end marker proves a reply complete. */
async function readStream<Event>(
  source: StreamSource<Event>,
  reader: ReplyReader<Event>,
  call: ModelCall,
): Promise<ModelReply> {
  const controller = new AbortController();
  const { signal } = controller;
  const abort = (): void => controller.abort();
  // Not `AbortSignal.any`: a long-lived `call.signal` would retain every listener that an SDK adds to `signal`.
  using _abortListener = addAbortListener(call.signal, abort);
  using idleTimer = setTimeout(abort, source.idleTimeoutMs);
  let bytes = 0;
  let isOpen = false;
  const observer = new BodyObserver();
  const onChunk = (chunk: Uint8Array): void => {
    // Keep-alive comments are activity, although the SDK yields no event for them.
    if (!source.sdkHasIdleTimeout) idleTimer.refresh();
    observer.addChunk(chunk);
  };
  const addEvent = (event: Event): void => {
    bytes += mapReaderErrors(() => estimateMinBytes(reader.getContent(event)));
    if (Number.isNaN(bytes)) throw createMalformedEventError();
    if (bytes > MAX_STREAMED_BYTES) throw createTooLargeError();
    mapReaderErrors(() => reader.addEvent(event));
    if (reader.isOutput(event)) call.onOutput?.();
  };
  try {
    const events = await source.open(signal, onChunk);
    isOpen = true;
    if (source.sdkHasIdleTimeout) clearTimeout(idleTimer);
    // Read past the end marker: breaking early would close a reusable connection.
    for await (const event of events) {
      if (!source.sdkHasIdleTimeout) idleTimer.refresh();
      observer.restoreDigits(event);
      addEvent(event);
    }
    const [body] = [observer.finishBody()].flat();
    if (isObject(body)) convertJsonBody(body, reader).forEach(addEvent);
    if (observer.hasDoneLine) reader.addDoneLine?.();
  } catch (error) {
    if (error instanceof PerdureError) throw error;
    if (!reader.ended && !signal.aborted)
      throw isOpen && isSdkParseError(error) ? createMalformedEventError() : error;
  }

  call.signal.throwIfAborted();
  if (reader.ended) return mapReaderErrors(() => checkReply(reader.getReply()));
  throw new ModelError(
    'provider_unavailable',
    signal.aborted
      ? `nothing arrived for ${source.idleTimeoutMs / 1000}s (idleTimeout)`
      : 'the stream ended before the reply was complete',
  );
}

/** Some servers answer HTTP 200 with a JSON error, or ignore `stream` and send the whole reply. */
function convertJsonBody<Event>(body: Record<string, unknown>, reader: ReplyReader<Event>): Event[] {
  const events = body.error ? undefined : reader.convertBody?.(body);
  if (events) return events;
  throw createVendorError(body.error ?? body);
}

/** Readers do not validate events, so a malformed event causes a `TypeError` or a `RangeError`. */
function mapReaderErrors<Result>(read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof TypeError || error instanceof RangeError ? createMalformedEventError() : error;
  }
}

/** The SDKs do not validate events either. A connection failure is also a `TypeError`, but has a `cause`. */
function isSdkParseError(error: unknown): boolean {
  return error instanceof TypeError && error.cause === undefined;
}

function createTooLargeError(): PerdureError {
  const message = `The model's reply exceeds the limit of ${LIMITS.recordBytes} bytes. Set the model's maxOutputTokens.`;
  return new PerdureError('too_large', message);
}
