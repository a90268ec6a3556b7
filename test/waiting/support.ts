import { defineTool } from 'perdure';
import { z } from 'zod';
import { tool, waitUntil } from '../support/harness';

/** A write that defers. `tokens` gets the callback token of each run. */
export function createBookingTool(deferOptions = {}, options = {}) {
  const tokens = [];
  const book = tool(
    'book',
    (_, { callbackToken, defer }) => (tokens.push(callbackToken), defer(deferOptions)),
    {
      effect: 'write',
      output: z.object({ tracking: z.string() }),
      ...options,
    },
  );
  return { tokens, book };
}

export const createAddressTool = (options = {}) =>
  defineTool({
    name: 'pick_address',
    description: 'Use to let the user pick an address.',
    input: z.object({ country: z.string().default('NL') }),
    output: z.object({ street: z.string() }),
    effect: 'read',
    executor: 'client',
    ...options,
  });

export const waitForPendingCalls = (chat, count = 1) =>
  waitUntil(async () => {
    const calls = await chat.listPendingCalls();
    return calls.length === count && calls;
  });

export const getResults = async (turn) => JSON.parse((await turn.result()).text);
export const listEvents = (chat) => Array.fromAsync(chat.events({ wait: false }));
