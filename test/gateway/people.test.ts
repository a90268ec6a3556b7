import { validateUIMessages } from 'ai';
import { scopedId } from 'perdure/gateway';
import { toEventView } from '../../src/gateway/views';
import { call, callThenReport, tool, waitForApprovals, waitUntil } from '../support/harness';
import {
  INTERNAL,
  expectValidEvents,
  getStatusAndCode,
  refundScript,
  refundTool,
  setUpGateway,
  getApiKey,
} from './support';
import { API, createChat, getOutline, getParts } from './use-chat';

const BASE = '/v1/conversations/chat';
const FORBIDDEN = [403, 'not_allowed'];
const confirmTool = tool('confirm', () => 'confirmed', {
  effect: 'write',
  approval: { approver: 'user', preview: () => 'Confirm the order' },
});

test('the owner decides only an approval of the user, and only an operator amends', async () => {
  const script = callThenReport(call('confirm', { order: 1 }), call('refund', { account: INTERNAL }));
  const { customer, operator, client, identities, url, serve } = await setUpGateway(script, {
    tools: [confirmTool, refundTool()],
  });
  await customer.send('chat', 'Go', { wait: 0 });
  const chat = client.open(scopedId(identities.customer, 'chat'));
  const [own, other] = await waitForApprovals(chat, 2);
  const listing = await customer.get(`${BASE}/approvals`);
  expect(listing.json.approvals[0]).toMatchObject({
    approver: 'user',
    arguments: '{"order":1}',
    preview: 'Confirm the order',
  });
  expect(listing.text).not.toContain(INTERNAL);

  const decide = async (caller, { id }, fields) =>
    getStatusAndCode(
      await caller.post(`${BASE}/approvals/${id}?user=customer`, { approved: true, ...fields }),
    );
  expect(await decide(customer, other)).toEqual(FORBIDDEN);
  expect(await decide(customer, own, { arguments: { order: 2 } })).toEqual(FORBIDDEN);
  expect(await decide(customer, own, { by: 'manager' })).toEqual([400, 'invalid_input']);
  const { anonymous } = await serve({ authenticate: () => ({ tenant: identities.customer.tenant }) });
  expect(await decide(anonymous, own)).toEqual([500, 'internal']);
  expect(await decide(customer, own)).toEqual([204, undefined]);
  expect(await decide(customer, own)).toEqual([409, 'approval_not_pending']);

  // The tool's schema gets the exact digits, and rejects a number that it would have to round.
  const response = await fetch(`${url}${BASE}/approvals/${other.id}?user=customer`, {
    method: 'POST',
    headers: { authorization: `Bearer ${getApiKey('operator')}`, 'content-type': 'application/json' },
    body: '{"approved":true,"arguments":{"account":12345678901234567891}}',
  });
  expect(await response.text()).toContain('The number 12345678901234567891 cannot be read');
  const amended = '{"account": 7}';
  expect(await decide(operator, other, { arguments: amended })).toEqual([204, undefined]);
  expect((await chat.approvalRecord()).map(({ decision }) => decision)).toMatchObject([
    { by: 'customer' },
    { by: 'operator', arguments: amended },
  ]);
});

test('useChat lets the owner decide an approval of the user', async () => {
  const script = [{ calls: [call('confirm', { order: 1 })] }, { text: 'Done.' }];
  const { url } = await setUpGateway(script, { tools: [confirmTool] });
  const chat = createChat(url, 'customer');
  await chat.sendMessage({ text: 'Go' });
  const [{ input, approval }] = getParts(chat);
  expect([input, approval.descriptor.preview]).toEqual([{ order: 1 }, 'Confirm the order']);
  await chat.addToolApprovalResponse({ id: approval.id, approved: true });
  await waitUntil(() => chat.error ?? chat.lastMessage.metadata);
  expect(getOutline(chat)).toEqual(['output-available', 'Done.']);
});

test('only an operator names an author, and a chat user sees and cancels only their own reminders', async () => {
  const { customer, operator } = await setUpGateway(refundScript);
  for (const claim of [{ author: 'staff' }, { author: 'system' }, { by: 'operator' }])
    expect(getStatusAndCode(await customer.send('chat', 'Hi', claim))).toEqual(FORBIDDEN);
  expect(getStatusAndCode(await customer.send('chat', 'Hi', { delay: 'soon' }))).toEqual([
    400,
    'invalid_input',
  ]);
  const own = await customer.send('chat', 'Any news?', { delay: '1 day', wait: 600 });
  expect(own.status).toBe(202);
  const sendToCustomer = (fields) =>
    operator.post(`${BASE}/messages?user=customer`, {
      agent: 'agent',
      message: INTERNAL,
      delay: '2 days',
      ...fields,
    });
  expect(getStatusAndCode(await sendToCustomer())).toEqual(FORBIDDEN);
  const hidden = await sendToCustomer({ author: 'staff' });

  expect((await customer.get(`${BASE}/reminders`)).json.reminders).toMatchObject([{ message: 'Any news?' }]);
  expect((await operator.get(`${BASE}/reminders?user=customer`)).json.reminders).toMatchObject([
    { author: 'user' },
    { author: 'staff', by: 'operator', message: INTERNAL },
  ]);
  const cancel = async (caller, { json }) =>
    (await caller.request('DELETE', `${BASE}/reminders/${json.turnId}?user=customer`)).status;
  expect([
    await cancel(customer, hidden),
    await cancel(operator, hidden),
    await cancel(customer, own),
  ]).toEqual([404, 204, 204]);
  const events = await customer.events(`${BASE}/events`, { isLast: ({ id }) => id === own.json.turnId });
  expectValidEvents(events);
  expect(events.filter(({ type }) => type === 'reminder-set')).toHaveLength(1);
  expect(JSON.stringify(events)).not.toContain(INTERNAL);
});

test('in a takeover, a chat user sees staff messages, and neither system messages nor names', async () => {
  const { url, customer, operator, provider } = await setUpGateway(refundScript);
  const chat = createChat(url, 'customer');
  await chat.sendMessage({ text: 'Hi' });
  const post = async (path, body, headers) =>
    expect((await operator.post(`${BASE}/${path}?user=customer`, body, headers)).status).toBe(204);
  await post('pause');
  await chat.sendMessage({ text: 'Anyone?' });
  expect([chat.error, chat.lastMessage.metadata]).toEqual([undefined, { status: 'paused' }]);
  await post('transcript', { text: INTERNAL, author: 'system', by: 'carrier' });
  for (let count = 0; count < 2; count++)
    await post('transcript', { text: 'Staff here.' }, { 'idempotency-key': 'one' });
  await post('resume');

  const events = await customer.events(`${BASE}/events`, { isLast: ({ type }) => type === 'resumed' });
  const transcript = (await customer.get(`${BASE}/transcript`)).json.messages;
  const { messages } = (await customer.get(`${API}/chat/messages`)).json;
  expectValidEvents(events);
  for (const item of [events.at(-2), transcript.at(-1)])
    expect(item).toMatchObject({ author: 'staff', text: 'Staff here.' });
  expect(JSON.stringify([events, transcript, messages])).not.toMatch(
    new RegExp(`${INTERNAL}|operator|carrier`),
  );
  expect((await operator.get(`${BASE}/transcript?user=customer`)).json.messages.slice(-2)).toMatchObject([
    { author: 'system', by: 'carrier' },
    { author: 'staff', by: 'operator' },
  ]);

  await validateUIMessages({ messages });
  const reloaded = createChat(url, 'customer', { messages });
  await reloaded.resumeStream();
  expect(reloaded.messages.map((lastMessage) => getOutline({ lastMessage }).join())).toEqual([
    'Hi',
    'Hello.',
    'Anyone?',
    '',
    'Staff here.',
  ]);
  expect(reloaded.lastMessage).toMatchObject({ role: 'assistant', metadata: { author: 'staff' } });
  await reloaded.sendMessage({ text: 'Thanks' });
  expect(provider.requests.map(({ raw }) => raw.includes('Staff here.'))).toEqual([false, true]);
});

test("a tool's progress is for operators", () => {
  const visible = { type: 'tool-progress', cursor: '1.0', callId: 'call' };
  const event = { ...visible, progress: INTERNAL };
  expect([false, true].map((isOperator) => toEventView(event, { isOperator }))).toEqual([visible, event]);
});
