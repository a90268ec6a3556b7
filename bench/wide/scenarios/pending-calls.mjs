import assert from 'node:assert/strict';
import { measureMs, runRepeatedly } from '../../harness/timing.mjs';
import { getText } from '../../sides/perdure/client.mjs';
import { createQuestion, createRecord, PLAIN } from '../../work/script.mjs';
import { CALL_COUNT, connectInterfaces, createOwnedChat, measureInterfaces } from '../interfaces.mjs';
import { waitForItems } from '../wait.mjs';

export const description = 'one reply with many calls of a client tool, and one with many callbacks';
export const usualSize = 10;
export const unit = 'pending';

/** Below the server's limit of 10 updates in flight. */
const CONCURRENCY = 8;

export async function measure({ size, setUp }) {
  const fixture = await setUp({ workerModule: 'wide/feature-worker.mjs', agent: { pendingCalls: true } });
  const { client, http, runCli } = await connectInterfaces(fixture);
  const callCount = Math.max(size, CALL_COUNT);

  async function suspendCalls(agent) {
    const conversation = createOwnedChat(client, agent);
    const { message, check } = createQuestion({ ...PLAIN, rounds: 1, callsPerRound: callCount });
    const turn = await conversation.chat.send(message);
    const pendingCalls = await waitForItems(() => conversation.chat.listPendingCalls(), callCount);
    const calls = pendingCalls.map(({ id, arguments: input }) => {
      const { key, bytes } = JSON.parse(input);
      return { id, key, data: createRecord(key, bytes) };
    });
    return { ...conversation, calls, checkAnswer: async () => check(getText(await turn.result())) };
  }

  /** Completes some calls through each interface, and the rest through the library. */
  async function measureCompletions(kind, { calls, checkAnswer }, completers) {
    const entries = Object.entries(completers).map(([name, complete]) => [
      name,
      (index) => complete(calls[index]),
    ]);
    const figures = await measureInterfaces(`Complete a ${kind}`, Object.fromEntries(entries), (receipt) =>
      assert.ok(receipt.duplicate === false || receipt.outcome === 'completed'),
    );
    const remainingCalls = calls.slice(CALL_COUNT);
    await runRepeatedly(
      remainingCalls.length,
      (index) => completers.library(remainingCalls[index]),
      CONCURRENCY,
    );
    await checkAnswer();
    return figures;
  }

  let clientCalls, callbacks;
  const clientCallMs = await measureMs(async () => (clientCalls = await suspendCalls('client-tools')));
  const callbackMs = await measureMs(async () => (callbacks = await suspendCalls('callbacks')));
  const tokens = await fixture.workers[0].call.getCallbackTokens();
  const { chat, id, path } = clientCalls;
  return {
    'Until all client calls are pending, ms': clientCallMs,
    'Until all callbacks are pending, ms': callbackMs,
    ...(await measureInterfaces(
      'List pending calls',
      {
        library: () => chat.listPendingCalls(),
        HTTP: async () => (await http.get(`${path}/pending-calls`)).calls,
        CLI: () => runCli('pending', id),
      },
      (calls) => assert.equal(calls.length, callCount),
    )),
    ...(await measureCompletions('client call', clientCalls, {
      library: (call) => chat.completeCall(call.id, { data: call.data }),
      HTTP: (call) => http.post(`${path}/pending-calls/${call.id}`, { data: call.data }),
      CLI: (call) => runCli('complete', id, call.id, '--text', call.data),
    })),
    ...(await measureCompletions('callback', callbacks, {
      library: ({ key, data }) => client.completeCallback(tokens[key], { data }),
      HTTP: ({ key, data }) => http.post(`callbacks/${tokens[key]}`, { data }),
      CLI: ({ key, data }) => runCli('callback', tokens[key], '--text', data),
    })),
  };
}
