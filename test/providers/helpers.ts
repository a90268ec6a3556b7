import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { z } from 'zod';
import type { JsonObject } from '../../src/core/json';
import { type AssistantMessage, getToolCalls, type Message } from '../../src/core/messages';
import type { Model, ModelError, ModelReply, ModelRequest } from '../../src/providers/contract';
import { type Script, type MockProviderOptions, startMockServer } from '../support/mock-provider';

export const ADAPTERS = ['anthropic', 'openai', 'compatible'] as const;

const cleanups: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

export async function startMockProvider(script: Script, options?: MockProviderOptions) {
  const provider = await startMockServer(script, options);
  cleanups.push(provider.close);
  return provider;
}

export async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanups.push(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function serveEvents(events: string) {
  return serve((request, response) => {
    request.resume();
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events);
  });
}

/** Replaces every vendor environment variable for the duration of one test. */
export function useEnv(variables: Record<string, string>) {
  const others = Object.entries(process.env).filter(([name]) => !/^(ANTHROPIC|OPENAI)_/.test(name));
  const replaced = jest.replaceProperty(process, 'env', { ...Object.fromEntries(others), ...variables });
  cleanups.push(() => replaced.restore());
}

/** For one test, timers advance by at most 10 ms for each iteration of the event loop, so a stall expires no timeout. */
export function useSteppedClock() {
  jest.useFakeTimers({ advanceTimers: 10, doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });
  cleanups.push(() => jest.useRealTimers());
  // Unlike Node's timers, Jest's are not disposable.
  const setFakeTimeout = setTimeout;
  const spy = jest.spyOn(globalThis, 'setTimeout').mockImplementation((...args) => {
    const timer = setFakeTimeout(...args);
    return Object.assign(timer, { [Symbol.dispose]: () => clearTimeout(timer) });
  });
  cleanups.push(() => spy.mockRestore());
}

export function toJsonSchema(schema: z.ZodType) {
  return z.toJSONSchema(schema, { io: 'input' }) as JsonObject;
}

export function createTool(name: string, input: z.ZodType) {
  return { name, description: `Use for ${name}.`, inputSchema: toJsonSchema(input) };
}

export const getOrder = createTool('get_order', z.object({ id: z.string() }));

export function createRequest(changes: Partial<ModelRequest> = {}): ModelRequest {
  return {
    instructions: 'You help.',
    messages: [{ role: 'user', text: 'Hello' }],
    tools: [getOrder],
    toolChoice: 'auto',
    parallelToolCalls: true,
    cacheKey: 'conversation-1',
    readFile: (file) => Buffer.from(file.name).toString('base64'),
    ...changes,
  };
}

export async function ask(model: Model, changes: Partial<ModelRequest> = {}) {
  const pieces: string[] = [];
  const onText = (piece: string) => void pieces.push(piece);
  const reply = await model.generate(createRequest(changes), {
    signal: new AbortController().signal,
    onText,
  });
  const text = reply.content.map((part) => (part.type === 'text' ? part.text : '')).join('');
  const calls = reply.content.filter((part) => part.type === 'tool-call');
  return { ...reply, pieces, text, calls };
}

export function getFailure(model: Model, changes: Partial<ModelRequest> = {}): Promise<ModelError> {
  return ask(model, changes).then(
    (reply) => Promise.reject(new Error(`Expected a failure, got ${JSON.stringify(reply)}`)),
    (error) => error,
  );
}

/** Appends a reply and a result for each of its calls, through JSON, as the runtime does. */
export function appendReply(messages: Message[], reply: ModelReply): Message[] {
  const content = reply.content.map((part, index) =>
    part.type === 'tool-call' ? { ...part, id: `call_${messages.length}_${index}` } : part,
  );
  const stored: AssistantMessage = JSON.parse(JSON.stringify({ role: 'assistant', content }));
  const results = getToolCalls(stored).map(({ id, name }): Message => ({
    role: 'tool',
    callId: id,
    name,
    result: { success: true, data: id },
  }));
  return [...messages, stored, ...results];
}
