import { addAbortListener } from 'node:events';
import { createInterface } from 'node:readline';
import { decodeUtf8 } from '../decode';

/** Reads the non-blank lines of a piped stdin, trimmed. */
export class LineReader {
  private readonly lines = readLines();
  private nextLine?: Promise<IteratorResult<string, undefined>>;

  /** Resolves to undefined at the end of stdin, or when `signal` aborts. An aborted read consumes no line. */
  async readLine(signal: AbortSignal = new AbortController().signal): Promise<string | undefined> {
    const aborted = Promise.withResolvers<undefined>();
    using _abortListener = addAbortListener(signal, () => aborted.resolve(undefined));
    const result = await Promise.race([(this.nextLine ??= this.lines.next()), aborted.promise]);
    if (signal.aborted) return undefined;
    this.nextLine = undefined;
    return result?.value;
  }
}

async function* readLines(): AsyncGenerator<string, undefined> {
  let lineNumber = 0;
  // Latin-1 preserves the bytes, which readline would otherwise decode with replacement characters.
  for await (const rawLine of createInterface({ input: process.stdin.setEncoding('latin1') })) {
    const line = decodeUtf8(Buffer.from(rawLine, 'latin1'), `Line ${++lineNumber} of stdin`).trim();
    if (line) yield line;
  }
}
