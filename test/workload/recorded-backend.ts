// The model and the system behind the tools, both of which answer from the recording.
import assert from 'node:assert/strict';
import { afterTest, startMockProvider } from '../support/harness';
import { startJsonServer } from '../support/json-server';
import type { RecordedRequest, Reply } from '../support/mock-provider';
import { isFailure, isWrite, listCalls, type RecordedCall, type RecordedTurn } from './recording';

/** Called before `call`, which the worker `pid` has requested. Returning false loses the request. */
export type WriteInterceptor = (call: RecordedCall, pid: number) => Promise<boolean>;

export async function startRecordedBackend(conversations: RecordedTurn[][], intercept?: WriteInterceptor) {
  /** By conversation: the writes that the backend executed, including those that it declined. */
  const ledgers = conversations.map(() => []);
  /** By conversation: the digests of the requests that the model was given. */
  const requestDigests = conversations.map(() => new Set<string>());
  const expectedCalls = new Map<number, RecordedCall>();
  const resultsByKey = new Map<string, { data?: string; error?: string }>();
  const fencedKeys = new Set<string>();
  const reconciliations: string[] = [];

  /** Throws unless the request has the recorded messages and results. Repeats a `not_applied` call. */
  function createReply({ headers, userTexts, results }: RecordedRequest): Reply {
    provider.requests.length = 0;
    const index = Number(headers['x-conversation']);
    const turns = conversations[index].slice(0, userTexts.length);
    const received = results
      .filter(({ error }) => error?.error_type !== 'not_applied')
      .map(({ data, error }) => error?.message ?? data);
    const expected = listCalls(turns).map(({ result }) => result);
    assert.deepEqual(
      [...userTexts],
      turns.map(({ message }) => message),
    );
    assert.deepEqual([...received], expected.slice(0, received.length));
    const { steps, answer } = turns.at(-1);
    if (received.length === expected.length) return { text: answer };
    const { text, call } = steps[received.length - listCalls(turns.slice(0, -1)).length];
    expectedCalls.set(index, call);
    return { text, calls: [call] };
  }

  async function executeCall({ index, name, input, key, pid }) {
    const call = expectedCalls.get(index);
    if (name !== call.name || JSON.stringify(input) !== JSON.stringify(JSON.parse(call.args)))
      return { error: `Expected ${call.name} with ${call.args}.` };
    const result = isFailure(call) ? { error: call.result } : { data: call.result };
    if (!isWrite(call)) return result;
    if ((await intercept?.(call, pid)) === false || fencedKeys.has(key))
      return { error: 'The request was lost.' };
    ledgers[index].push({ name, input, isApplied: !isFailure(call) });
    resultsByKey.set(key, result);
    return result;
  }

  /** Fences `key`, so that a `not_applied` stays true. */
  function reconcileCall({ key }) {
    const data = resultsByKey.get(key)?.data;
    const status = data === undefined ? 'not_applied' : 'applied';
    fencedKeys.add(key);
    reconciliations.push(status);
    return { status, data };
  }

  const provider = await startMockProvider(createReply);
  const server = await startJsonServer({
    '/call': executeCall,
    '/reconcile': reconcileCall,
    '/request': ({ index, digest }) => requestDigests[index].add(digest),
  });
  afterTest(server.close);
  return { providerUrl: provider.url, backendUrl: server.url, ledgers, reconciliations, requestDigests };
}
