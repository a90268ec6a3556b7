// The SDK reads messages with `JSON.parse`, so long numbers are quoted before it gets them.
import type { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { mayHaveInexactNumber, parseExactJson } from '../core/exact-json';
import { isObject } from '../core/json';

const LINE_FEED = 0x0a;

/** In a tool's structured result, replaces each number that parsing would round with a string of its digits. */
function quoteInexactNumbers(text: string): string {
  if (!text.includes('structuredContent') || !mayHaveInexactNumber(text)) return text;
  try {
    const message = parseExactJson(text, String);
    const hasResult = [message]
      .flat()
      .some((each) => isObject(each) && isObject(each.result) && 'structuredContent' in each.result);
    return hasResult ? JSON.stringify(message) : text;
  } catch {
    // The SDK reports a malformed message.
    return text;
  }
}

/** The transport has no public access to the server's stdout, so this wraps its line buffer. */
export function preserveStdioNumbers(transport: StdioClientTransport, maxLineBytes: number): void {
  const { _readBuffer: buffer } = transport as unknown as { _readBuffer: { append(chunk: Buffer): void } };
  const append = buffer.append.bind(buffer);
  let chunks: Buffer[] = [];
  let byteCount = 0;
  buffer.append = (chunk) => {
    const end = chunk.lastIndexOf(LINE_FEED) + 1;
    if (end > 0) {
      const lines = Buffer.concat([...chunks, chunk.subarray(0, end)])
        .toString()
        .split('\n');
      [chunks, byteCount] = [[], 0];
      append(Buffer.from(lines.map(quoteInexactNumbers).join('\n')));
    }
    chunks.push(chunk.subarray(end));
    byteCount += chunk.length - end;
    // The SDK's buffer has the same limit, and throws.
    if (byteCount > maxLineBytes) append(Buffer.concat(chunks.splice(0)));
  };
}

export function preserveResponseNumbers(response: Response, isEventStream: boolean): Response {
  if (!response.ok || !response.body) return response;
  const body = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(isEventStream ? createEventTransform() : createBodyTransform())
    .pipeThrough(new TextEncoderStream());
  return new Response(body, response);
}

function createBodyTransform(): TransformStream<string, string> {
  let text = '';
  return new TransformStream({
    transform: (chunk) => void (text += chunk),
    flush: (controller) => controller.enqueue(quoteInexactNumbers(text)),
  });
}

/** Joins the `data` lines of each event, since one message may span several. Other lines pass unchanged. */
function createEventTransform(): TransformStream<string, string> {
  let partialLine = '';
  let endsWithReturn = false;
  let dataLines: string[] = [];
  return new TransformStream({
    transform(chunk, controller) {
      const lines = chunk.slice(endsWithReturn && chunk.startsWith('\n') ? 1 : 0).split(/\r\n|\r|\n/);
      endsWithReturn = chunk.endsWith('\r');
      lines[0] = partialLine + lines[0];
      partialLine = lines.pop()!;
      for (const line of lines) {
        if (line.startsWith('data:')) dataLines.push(line.replace(/^data: ?/, ''));
        else if (line !== '' || dataLines.length === 0) controller.enqueue(`${line}\n`);
        else {
          controller.enqueue(
            `data: ${quoteInexactNumbers(dataLines.join('\n')).replaceAll('\n', '\ndata: ')}\n\n`,
          );
          dataLines = [];
        }
      }
    },
  });
}
