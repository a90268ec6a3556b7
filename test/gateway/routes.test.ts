import { validate } from '@readme/openapi-parser';
import { connect } from 'perdure/client';
import { ROUTES } from '../../src/gateway/routes';
import { afterTest, createDeferred, tool, waitUntil } from '../support/harness';
import {
  readEvents,
  INTERNAL,
  refundScript,
  refundTool,
  getStatusAndCode,
  setUpGateway,
  getStreamedText,
} from './support';

const getSchema = (name) => {
  const { json, events } = ROUTES.find((route) => route.name === name).replies[200];
  return json ?? events;
};
const words = Array.from({ length: 40 }, (_, index) => `word${index} `);

test('a refund from request to erasure, as a customer and as an operator see it', async () => {
  const tools = [refundTool({ roles: ['manager'] })];
  const { customer, operator, manager } = await setUpGateway(refundScript, { tools });
  const base = '/v1/conversations/ticket';
  const sent = await customer.send('ticket', 'Refund it', { wait: 0.2 });
  expect(sent).toMatchObject({ status: 202, json: { conversationId: 'ticket' } });
  const { turnId } = sent.json;
  expect(getStatusAndCode(await customer.send('ticket', 'Hi', { whenBusy: 'reject' }))).toEqual([
    409,
    'busy',
  ]);

  const inbox = await waitUntil(async () => {
    const { json } = await operator.get('/v1/inbox');
    return json.items.length > 0 && json;
  });
  const [item] = getSchema('inbox').parse(inbox).items;
  expect(item).toMatchObject({ conversationId: 'ticket', user: 'customer', preview: `preview ${INTERNAL}` });
  const decide = (caller, body) => caller.post(`${base}/approvals/${item.id}?user=customer`, body);
  expect(getStatusAndCode(await decide(operator, { approved: true, roles: ['manager'] }))).toEqual([
    400,
    'invalid_input',
  ]);
  expect(getStatusAndCode(await decide(operator, { approved: true }))).toEqual([403, 'not_allowed']);
  expect((await decide(manager, { approved: true, reason: INTERNAL })).status).toBe(204);
  expect(getStatusAndCode(await decide(manager, { approved: false }))).toEqual([409, 'approval_not_pending']);

  const reads = {
    getTurn: `/turns/${turnId}?`,
    getTranscript: '/transcript?',
    listApprovals: '/approvals?all=true&',
  };
  for (const [name, path] of Object.entries(reads)) {
    const [plain, full] = await Promise.all(
      [customer, operator].map((caller) => caller.get(`${base}${path}user=customer`)),
    );
    for (const { json } of [plain, full]) getSchema(name).parse(json);
    expect(plain.text).not.toMatch(new RegExp(`${INTERNAL}|claude|manager|Tokens`));
    expect(full.text).toMatch(name === 'getTurn' ? 'claude' : INTERNAL);
    if (name === 'getTurn') expect(plain.json.result).toEqual({ status: 'completed', text: 'Done.' });
    if (name === 'listApprovals') expect(full.json.approvals[0].decision.by).toBe('manager');
  }

  expect((await customer.post(`${base}/close`)).status).toBe(204);
  const [plain, full] = await Promise.all(
    [customer, operator].map((caller) => caller.events(`${base}/events?user=customer`)),
  );
  expect(plain.map(({ type }) => type)).toEqual(
    'turn-start user-message text-delta tool-call step-end approval-requested approval-decided tool-result text-delta step-end turn-end end'.split(
      ' ',
    ),
  );
  for (const event of [...plain, ...full].filter(({ type }) => type !== 'end'))
    getSchema('events').parse(event);
  expect(JSON.stringify(plain)).not.toMatch(new RegExp(`${INTERNAL}|claude|manager`));
  expect(full.find(({ type }) => type === 'tool-result').result.data).toEqual({ ledger: INTERNAL });

  expect(getStatusAndCode(await customer.send('ticket', 'Hi'))).toEqual([409, 'closed']);
  expect(getSchema('getConversation').parse((await customer.get(base)).json).state).toBe('closed');
  for (const caller of [customer, operator]) {
    const { conversations } = getSchema('listConversations').parse(
      (await caller.get('/v1/conversations')).json,
    );
    expect(conversations).toMatchObject([{ id: 'ticket', user: 'customer' }]);
  }

  expect((await operator.request('DELETE', `${base}?user=customer`)).status).toBe(204);
  expect(getStatusAndCode(await customer.get(base))).toEqual([404, 'not_found']);
});

test('an unknown outcome stays in the inbox until an operator dismisses it', async () => {
  const refund = tool('refund', () => Promise.reject(new Error(INTERNAL)), { effect: 'write' });
  const { customer, operator } = await setUpGateway(refundScript, { tools: [refund] });
  await customer.send('ticket', 'Refund it');
  const transcript = await customer.get('/v1/conversations/ticket/transcript');
  expect(transcript.json.messages[2]).toEqual({
    at: expect.any(String),
    role: 'tool',
    callId: expect.any(String),
    name: 'refund',
    outcome: 'unknown',
  });
  const items = async () => getSchema('inbox').parse((await operator.get('/v1/inbox')).json).items;
  const { type, id } = await waitUntil(async () => (await items())[0]);
  expect(type).toBe('unknown-outcome');
  const path = `/v1/conversations/ticket/unknown-outcomes/${id}?user=customer`;
  expect((await operator.request('DELETE', path)).status).toBe(204);
  expect(await items()).toEqual([]);
});

test('an Idempotency-Key gives the same turn, for its own user only', async () => {
  const { customer, otherCustomer, provider } = await setUpGateway(refundScript);
  const headers = { 'idempotency-key': 'start' };
  const run = (caller, message) => caller.post('/v1/runs', { agent: 'agent', message }, headers);
  const first = await run(customer, 'Hi');
  expect(first.json.result.text).toBe('Hello.');
  expect((await run(customer, 'Hi')).json).toEqual(first.json);
  expect(getStatusAndCode(await run(customer, 'Other'))).toEqual([409, 'id_conflict']);
  expect((await run(otherCustomer, 'Other')).status).toBe(200);

  const sent = await customer.send('chat', 'Hi', { headers });
  expect((await customer.send('chat', 'Hi', { headers })).json).toEqual(sent.json);
  expect(provider.requests).toHaveLength(3);
});

test('a run that outlasts its wait goes on, and can be stopped', async () => {
  const { customer } = await setUpGateway([{ text: 'Thinking', fault: 'stall' }]);
  const { status, json } = await customer.post('/v1/runs?wait=0.3', { agent: 'agent', message: 'Hi' });
  expect(status).toBe(202);
  const base = `/v1/conversations/${json.conversationId}`;
  expect((await customer.get(`${base}/turns/${json.turnId}?wait=1`)).status).toBe(202);
  expect((await customer.post(`${base}/stop`)).status).toBe(204);
  expect((await customer.get(`${base}/turns/${json.turnId}`)).json.result.status).toBe('stopped');
  expect(getStatusAndCode(await customer.get(`${base}/turns/other`))).toEqual([404, 'not_found']);
  expect(getStatusAndCode(await customer.get(`${base}/events?from=nonsense`))).toEqual([
    400,
    'invalid_input',
  ]);
});

test("why a turn failed, and the model's notes, are for operators", async () => {
  const script = ({ userTexts }) =>
    userTexts.length === 1 ? { text: 'Cut', stop: 'length' } : { error: { status: 400, message: INTERNAL } };
  const { customer, operator } = await setUpGateway(script);
  const { json } = await customer.send('chat', 'Hi');
  expect(json.result).toEqual({ status: 'failed', text: 'Cut' });
  const base = '/v1/conversations/chat';
  expect((await operator.get(`${base}/turns/${json.turnId}?user=customer`)).text).toContain(INTERNAL);
  expect((await operator.get(`${base}/transcript?user=customer`)).text).toContain('cut off');
  expect((await customer.get(`${base}/transcript`)).json.messages.map(({ text }) => text)).toEqual([
    'Hi',
    'Cut',
  ]);
});

test('a reader whose gateway stops in mid-answer goes on at another, through a retry', async () => {
  const moved = createDeferred();
  const first = await setUpGateway([
    { text: 'A false start', fault: 'drop', endAfter: moved.promise },
    { text: words, chunkDelayMs: 10 },
  ]);
  const client = await connect({ address: first.address, taskQueue: first.taskQueue });
  afterTest(() => client.close());
  const second = await first.serve({ client });
  const { turnId } = (await first.customer.send('chat', 'Hi', { wait: 0, stream: true })).json;
  const path = `/v1/conversations/chat/events?turn=${turnId}`;

  const before = [];
  for await (const event of readEvents(await first.customer.open('GET', path))) {
    before.push(event);
    if (event.type === 'text-delta') void first.stop();
  }
  expect(before.pop()).toMatchObject({ type: 'problem', code: 'reconnect' });
  expect(getStreamedText(before)).toBe('A false start');

  const reading = second.customer.events(path, { headers: { 'last-event-id': before.at(-1).eventId } });
  moved.resolve();
  const after = await reading;
  expect(after[0]).toMatchObject({ type: 'step-reset', discard: 'A false start'.length });
  expect(getStreamedText([...before, ...after])).toBe(words.join(''));
  expect(after.slice(-2).map(({ type }) => type)).toEqual(['turn-end', 'end']);
});

test('a reader that changes gateway after every event misses nothing and sees nothing twice', async () => {
  const first = await setUpGateway([{ text: words, chunkDelayMs: 20 }]);
  const client = await connect({ address: first.address, taskQueue: first.taskQueue });
  afterTest(() => client.close());
  const gateways = [first, await first.serve({ client })];
  await first.customer.send('chat', 'Hi', { wait: 0, stream: true });
  const events = [];
  while (events.at(-1)?.type !== 'turn-end' && events.length < 100) {
    const options = { headers: { 'last-event-id': events.at(-1)?.eventId ?? '' }, isLast: () => true };
    events.push(
      ...(await gateways[events.length % 2].customer.events('/v1/conversations/chat/events', options)),
    );
  }
  expect(getStreamedText(events)).toBe(words.join(''));
  const others = events.map(({ type }) => type).filter((type) => type !== 'text-delta');
  expect(others).toEqual(['turn-start', 'user-message', 'step-end', 'turn-end']);
});

test('the OpenAPI document is valid and has every route, under the base path', async () => {
  const { anonymous, customer } = await setUpGateway([], { gateway: { basePath: '/api' } });
  const { json: document } = await anonymous.get('/api/openapi.json');
  expect(await validate(structuredClone(document))).toMatchObject({ valid: true });
  for (const { path, method, name } of ROUTES) expect(document.paths[path][method].operationId).toBe(name);
  expect(document.paths['/v1/callbacks/{token}'].post.security).toEqual([]);
  expect(document.servers).toEqual([{ url: '/api' }]);
  expect((await customer.get('/api/v1/conversations')).json).toEqual({ conversations: [] });
  expect(getStatusAndCode(await customer.get('/v1/conversations'))).toEqual([404, 'not_found']);
});
