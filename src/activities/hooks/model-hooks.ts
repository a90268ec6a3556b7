import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { getModelName, type BoundAgent } from '../../agents/resolve';
import type { FileReference, Message } from '../../core/messages';
import { createEmptyUsage } from '../../core/usage';
import type { ModelReply, ModelRequest, ReplyPart } from '../../providers/contract';
import type { ModelInvocation, ModelMiddleware } from '../middleware';
import { checkHookValue, copyJson, runAgentHooks, toHookRejection } from './run-hooks';
import { RESULT_SCHEMA } from './tool-hooks';

const textPart = z.object({ type: z.literal('text'), text: z.string() });
const callPart = z.object({ type: z.literal('tool-call'), name: z.string(), arguments: z.string() });

const REQUEST_SCHEMA = z.object({
  instructions: z.string(),
  messages: z
    .array(
      z.discriminatedUnion('role', [
        z.object({ role: z.literal('user'), text: z.string() }),
        z.object({
          role: z.literal('assistant'),
          content: z.array(z.discriminatedUnion('type', [textPart, callPart.extend({ id: z.string() })])),
        }),
        z.object({ role: z.literal('tool'), callId: z.string(), name: z.string(), result: RESULT_SCHEMA }),
      ]),
    )
    .min(1),
  tools: z.array(z.object({ name: z.string(), description: z.string(), inputSchema: z.object({}) })),
});

const REPLY_SCHEMA = z.object({ content: z.array(z.discriminatedUnion('type', [textPart, callPart])) });

/** Undefined if no `beforeModelCall` applies to `bound`. */
export function createRequestHookMiddleware(bound: BoundAgent): ModelMiddleware | undefined {
  if (!bound.hasHook('beforeModelCall')) return undefined;
  return async (invocation, next) => {
    let request: ModelRequest;
    try {
      request = await checkRequest(bound, invocation);
    } catch (error) {
      const rejection = toHookRejection('beforeModelCall', error, invocation.activity);
      return { content: [], stop: 'refusal', vendorStop: '', usage: createEmptyUsage(), rejection };
    }
    invocation.call.signal.throwIfAborted();
    return next({ ...invocation, request });
  };
}

/** Undefined if no `afterModelCall` applies to `bound`. The middleware withholds every text delta. */
export function createReplyHookMiddleware(bound: BoundAgent): ModelMiddleware | undefined {
  if (!bound.hasHook('afterModelCall')) return undefined;
  return async (invocation, next) => {
    const { call, purpose, activity } = invocation;
    const reply = await next({ ...invocation, call: { ...call, onText: () => call.onOutput?.() } });
    if (purpose === 'probe') return { ...reply, content: [] };
    try {
      return await checkReply(bound, invocation, reply);
    } catch (error) {
      return { ...reply, content: [], rejection: toHookRejection('afterModelCall', error, activity) };
    }
  };
}

async function checkRequest(
  bound: BoundAgent,
  { request, model, purpose, activity }: ModelInvocation,
): Promise<ModelRequest> {
  const messages = request.messages.map((message): Message =>
    message.role === 'assistant' ? { role: 'assistant', content: omitNativeData(message.content) } : message,
  );
  const files = messages.flatMap((message) => ('files' in message && message.files) || []);
  // `request.readFile` looks a file up by identity, which a copy loses.
  const readFile = (file: FileReference): string =>
    request.readFile(files.find(({ parts }) => parts.join() === file.parts.join()) ?? file);
  const before = copyJson({ ...request, messages });
  const after = copyJson(
    await runAgentHooks<ModelRequest>(
      'beforeModelCall',
      { bound, activity },
      { ...copyJson(before), readFile },
      (result, value) => ({
        ...value,
        ...checkHookValue<ModelRequest>(REQUEST_SCHEMA, result ?? value, 'a request'),
        readFile,
      }),
      { model: getModelName(model), purpose },
    ),
  );
  // Native data can quote what a hook has changed, and vendors bind it to all input before it.
  // So only the unchanged prefix keeps it, as the original objects, whose conversions are cached.
  const hasSameTools = isDeepStrictEqual(after.tools, before.tools);
  let isUnchanged = hasSameTools && after.instructions === before.instructions;
  return {
    ...after,
    tools: hasSameTools ? request.tools : after.tools,
    messages: after.messages.map((message, index) => {
      isUnchanged &&= isDeepStrictEqual(message, before.messages[index]);
      return isUnchanged ? request.messages[index]! : message;
    }),
    readFile,
  };
}

/** A hook can replace only `content`. */
async function checkReply(
  bound: BoundAgent,
  { model, purpose, activity }: ModelInvocation,
  reply: ModelReply,
): Promise<ModelReply> {
  const before = copyJson({ ...reply, content: omitNativeData(reply.content) });
  const after = await runAgentHooks<ModelReply>(
    'afterModelCall',
    { bound, activity },
    copyJson(before),
    (result, value) => ({
      ...value,
      content: checkHookValue<ModelReply>(REPLY_SCHEMA, result ?? value, 'a reply').content,
    }),
    { model: getModelName(model), purpose },
  );
  const content = copyJson(after.content);
  return isDeepStrictEqual(content, before.content) ? reply : { ...reply, content };
}

function omitNativeData<Part extends ReplyPart>(content: readonly Part[]): Part[] {
  return content.filter(({ type }) => type !== 'reasoning').map(({ native, ...part }) => part as Part);
}
