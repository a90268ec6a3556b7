import { scopedId } from 'perdure/gateway';
import { call, callThenReport } from '../support/harness';
import { createAddressTool, createBookingTool, listEvents, waitForPendingCalls } from '../waiting/support';
import { INTERNAL, expectValidEvents, getStatusAndCode, setUpGateway } from './support';

const BASE = '/v1/conversations/ticket';
const UNKNOWN_TOKEN = `cb_${'x'.repeat(43)}`;

async function startBooking(...otherCalls) {
  const { tokens, book } = createBookingTool();
  const script = callThenReport(call('book', { account: INTERNAL }), ...otherCalls);
  const fixture = await setUpGateway(script, { tools: [book, createAddressTool()] });
  const { turnId } = (await fixture.customer.send('ticket', 'Ship it', { wait: 0 })).json;
  const chat = fixture.client.open(scopedId(fixture.identities.customer, 'ticket'));
  const calls = await waitForPendingCalls(chat, 1 + otherCalls.length);
  const getResults = async () => JSON.parse((await chat.turn(turnId).result()).text);
  return { ...fixture, chat, calls, turnId, getResults, token: tokens[0] };
}

test('a callback token completes its call once, and no response reveals the token or the owner', async () => {
  const { anonymous, url, token, tenant, chat, calls, getResults, faults } = await startBooking();
  const path = `/v1/callbacks/${token}`;
  const rejections = await Promise.all([
    anonymous.post(path, {}),
    anonymous.post(path, { data: {}, error: { type: 'lost', message: 'Lost' } }),
    anonymous.post(path, { data: { tracking: 'T' }, [token]: 1 }),
    anonymous.post(path, { data: { tracking: 7, [token]: token } }),
    anonymous.post(path, { data: { tracking: 'x'.repeat(300_000) } }),
    anonymous.post('/v1/callbacks/short', { data: {} }),
    anonymous.post(`/v1/callbacks/${UNKNOWN_TOKEN}`, { data: {} }),
    anonymous.get(BASE, { authorization: `Bearer ${token}` }),
  ]);
  expect(rejections.map(getStatusAndCode)).toEqual([
    ...Array(4).fill([400, 'invalid_input']),
    [413, 'too_large'],
    [404, 'not_found'],
    [404, 'not_found'],
    [401, 'unauthenticated'],
  ]);
  for (const secret of [token, tenant, 'customer', 'ticket'])
    expect(rejections.map(({ text }) => text).join()).not.toContain(secret);
  const postText = (body, type = 'application/json') =>
    fetch(url + path, { method: 'POST', body, headers: { 'content-type': type } });
  expect((await postText('{"data":')).status).toBe(400);
  expect((await postText('data=1', 'text/plain')).status).toBe(415);
  expect(await chat.listPendingCalls()).toEqual(calls);

  const accepted = await postText('{"data":{"tracking":12345678901234567891}}');
  expect(await accepted.json()).toEqual({ duplicate: false });
  expect((await anonymous.post(path, { data: { tracking: 'other' } })).json).toEqual({ duplicate: true });
  expect(await getResults()).toEqual([{ success: true, data: { tracking: '12345678901234567891' } }]);
  expect(faults).toEqual([]);
});

test('a late callback is rejected, and callbacks are rate limited by token and in total', async () => {
  const { serve, chat, token } = await startBooking();
  const { anonymous } = await serve({ limits: { requestsPerMinute: 1, callbacksPerMinute: 2 } });
  await chat.close();
  const post = async (target, body = {}) =>
    getStatusAndCode(await anonymous.post(`/v1/callbacks/${target}`, body));
  expect(await post(token, { data: { tracking: 'T' } })).toEqual([409, 'call_not_pending']);
  expect(await post(token)).toEqual([429, 'rate_limited']);
  expect(await post(UNKNOWN_TOKEN)).toEqual([400, 'invalid_input']);
  expect(await post(UNKNOWN_TOKEN.replace('x', 'y'))).toEqual([429, 'rate_limited']);
});

test('the owner sees and completes a client tool, and only an operator a callback', async () => {
  const { customer, operator, chat, turnId, token, getResults } = await startBooking(call('pick_address'));
  const listing = await customer.get(`${BASE}/pending-calls`);
  const [booking, address] = listing.json.calls;
  expect(address).toMatchObject({ reason: 'client', arguments: '{"country":"NL"}' });
  expect(listing.text).not.toContain(INTERNAL);
  expect((await operator.get(`${BASE}/pending-calls?user=customer`)).text).toContain(INTERNAL);

  const complete = (caller, { id }, body) => caller.post(`${BASE}/pending-calls/${id}?user=customer`, body);
  const data = { street: 'Quay' };
  expect(getStatusAndCode(await complete(customer, booking, { data: { tracking: 'T' } }))).toEqual([
    409,
    'call_not_pending',
  ]);
  for (const body of [{ data: {} }, { data, by: 'operator' }, { data, clientOnly: false }])
    expect(getStatusAndCode(await complete(customer, address, body))).toEqual([400, 'invalid_input']);
  expect((await complete(customer, address, { data })).json).toEqual({ duplicate: false });
  await complete(operator, booking, { error: { type: 'no_capacity', message: 'Full' } });
  expect(await getResults()).toMatchObject([{ error: { error_type: 'no_capacity' } }, { data }]);
  const resumptions = (await listEvents(chat)).filter(({ type }) => type === 'call-resumed');
  expect(resumptions.map(({ by }) => by)).toEqual(['customer', 'operator']);

  const events = await customer.events(`${BASE}/events?turn=${turnId}`);
  expectValidEvents(events);
  expect(events.filter(({ type }) => type.startsWith('call-'))).toHaveLength(4);
  for (const secret of [INTERNAL, token, 'operator']) expect(JSON.stringify(events)).not.toContain(secret);
});
