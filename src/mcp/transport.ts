import {
  isJSONRPCRequest,
  ProtocolErrorCode,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Readable } from 'node:stream';
import { LIMITS } from '../core/limits';
import { limitResponse } from '../providers/shared/limit-response';
import type { ServerCredentials } from './credentials';
import { preserveResponseNumbers, preserveStdioNumbers } from './exact-numbers';
import type { Endpoint } from './options';

/** Allows for a result's files as base64, which some servers repeat in the structured content. */
const MAX_MESSAGE_BYTES = 3 * LIMITS.fileBytes;
const MAX_STDERR_LINE_CHARS = 16_000;

export function createTransport(
  { command, args = [], env, cwd, url, headers, authProvider }: Endpoint,
  credentials: ServerCredentials,
  onStderr: (line: string) => void,
): Transport {
  if (url) {
    return new HttpTransport(new URL(url), {
      requestInit: { headers },
      authProvider,
      async fetch(target, init) {
        if (authProvider) credentials.addToken(new Headers(init?.headers).get('authorization') ?? '');
        const response = await fetch(target, init);
        const isEventStream = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
        const limited = limitResponse(response, MAX_MESSAGE_BYTES, response.ok && isEventStream);
        return preserveResponseNumbers(limited, isEventStream);
      },
    });
  }
  const transport = new StdioClientTransport({
    command: command as string,
    args: [...args],
    env,
    cwd,
    stderr: 'pipe',
    maxBufferSize: MAX_MESSAGE_BYTES,
  });
  preserveStdioNumbers(transport, MAX_MESSAGE_BYTES);
  readLines(transport.stderr as Readable, onStderr);
  return transport;
}

/** Truncates each line to `MAX_STDERR_LINE_CHARS`. `readline` would buffer a line of any length. */
function readLines(stream: Readable, onLine: (line: string) => void): void {
  let partialLine = '';
  stream.setEncoding('utf8');
  stream.on('data', (chunk: string) => {
    const lines = (partialLine + chunk).split(/\r?\n/).map((line) => line.slice(0, MAX_STDERR_LINE_CHARS));
    partialLine = lines.pop()!;
    for (const line of lines) onLine(line);
  });
  stream.on('end', () => partialLine && onLine(partialLine));
}

/** Fails a request as soon as its stream ends permanently. The SDK would wait for the timeout. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: 'The connection ended before an answer' };
    const onRequestStreamEnd = (): void => {
      options?.onRequestStreamEnd?.();
      // The client ignores this if the request already has a response.
      this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}
