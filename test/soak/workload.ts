import { EventSourceParserStream } from 'eventsource-parser/stream';
import assert from 'node:assert/strict';
import type { Reply, RecordedRequest } from '../support/mock-provider';

/** A message is the name of the tool to call, or `stall`. */
export function script({ userTexts, step }: RecordedRequest): Reply {
  const name = userTexts.at(-1);
  if (name === 'stall') return { text: 'Half', fault: 'stall' };
  if (step > 0) return { text: ['All ', 'done.'], chunkDelayMs: 5 };
  return { calls: [{ name, args: name === 'helper' ? { message: 'peek' } : { op: name, ms: 0 } }] };
}

/** Runs one conversation over HTTP, authenticated by `key`. */
export function runConversation(url: string, key: string, index: number): Promise<void> {
  const chat = `/conversations/c${index}`;
  const context = { api: ['anthropic', 'responses', 'chat'][index % 3] };

  async function request(route: string, body?: object) {
    const response = await fetch(`${url}/v1${route}`, {
      method: body ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(240_000),
    });
    if (!response.ok) throw new Error(`${route}: ${response.status} ${await response.text()}`);
    return response;
  }
  const post = async (route: string, body = {}) =>
    JSON.parse((await (await request(route, body)).text()) || '{}');
  const send = (message: string, wait: number) =>
    post(`${chat}/messages?wait=${wait}`, { agent: 'clerk', message, context, stream: wait === 0 });

  /** Disconnects at the first event of `type`. */
  async function readUntil(type: string) {
    const { body } = await request(`${chat}/events`);
    const messages = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    for await (const { data } of messages) if (JSON.parse(data).type === type) return JSON.parse(data);
    throw new Error(`${chat}: the stream ended without ${type}`);
  }
  const expectDone = ({ result }) => assert.equal(result?.text, 'All done.', JSON.stringify(result));

  const run = (agent: string, message: string) => async () =>
    expectDone(await post('/runs?wait=200', { agent, message, context }));
  const withClose = (scenario: () => Promise<void>) => () => scenario().then(() => post(`${chat}/close`));
  const twoTurns = withClose(async () => {
    await send('look', 0);
    expectDone(await readUntil('turn-end'));
    expectDone(await send('pay', 200));
  });
  const approval = withClose(async () => {
    const { turnId } = await send('refund', 0);
    const { approval } = await readUntil('approval-requested');
    await post(`${chat}/approvals/${approval.id}`, { approved: true });
    expectDone(await (await request(`${chat}/turns/${turnId}?wait=200`)).json());
  });
  const stopped = withClose(async () => {
    await send('stall', 0);
    await readUntil('text-delta');
    await post(`${chat}/stop`);
  });

  const runs = ['peek', 'peek', 'look', 'pay', 'pay'].map((tool) => run('clerk', tool));
  const scenarios = [...runs, run('lead', 'helper'), twoTurns, twoTurns, approval, stopped];
  return scenarios[index % scenarios.length]();
}
