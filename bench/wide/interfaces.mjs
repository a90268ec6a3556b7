import { randomUUID } from 'node:crypto';
import { scopedId } from 'perdure/gateway';
import { measureMs, runRepeatedly } from '../harness/timing.mjs';
import { median } from '../libraries/index.mjs';
import { runPerdureCommand } from './command.mjs';
import { createHttpClient } from './http-client.mjs';

/** The principal of a gateway with `authenticate: 'none'`. */
const OWNER = { tenant: 'local', user: 'local' };
const SAMPLE_COUNT = 3;
/** How many calls `measureInterfaces` makes in total. */
export const CALL_COUNT = 3 * SAMPLE_COUNT;

/** Adds a gateway to the fixture, and returns a client for each interface. */
export async function connectInterfaces({ client, server, addGateway }) {
  return {
    client,
    http: createHttpClient((await addGateway()).info.url),
    // `perdure export` always prints JSON, and rejects --json.
    runCli: async (...args) =>
      JSON.parse(
        await runPerdureCommand(
          [...args.map(String), ...(args[0] === 'export' ? [] : ['--json'])],
          server.address,
        ),
      ),
  };
}

/** A conversation that all interfaces can reach. The gateway takes `publicId`, and the others `id`. */
export function createConversationIds() {
  const publicId = randomUUID();
  return { id: scopedId(OWNER, publicId), publicId, path: `conversations/${publicId}` };
}

export function createOwnedChat(client, agent) {
  const ids = createConversationIds();
  return { ...ids, chat: client.conversation(agent, ids.id, { context: OWNER }) };
}

/**
 * The median time of each of `calls`, which has the keys `library`, `HTTP` and `CLI`. Each call gets a
 * unique index below `CALL_COUNT`. `check(result, index)` is not timed.
 */
export async function measureInterfaces(operation, calls, check) {
  const entries = Object.entries(calls);
  const times = await runRepeatedly(CALL_COUNT, async (index) => {
    let result;
    const ms = await measureMs(async () => (result = await entries[index % entries.length][1](index)));
    await check(result, index);
    return ms;
  });
  return Object.fromEntries(
    entries.map(([name], entryIndex) => [
      `${operation}, ${name}, ms`,
      median(times.filter((_, index) => index % entries.length === entryIndex)),
    ]),
  );
}
