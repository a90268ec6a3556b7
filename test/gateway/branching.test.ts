import { scopedId } from 'perdure/gateway';
import { createRefundTool, refundOnRequest } from '../branching/support';
import { call } from '../support/harness';
import { expectValidEvents, getStatusAndCode, refundTool, setUpGateway } from './support';
import { API, createChat, getOutline, reloadChat } from './use-chat';

const PATH = '/v1/conversations/chat';
const getOutlines = (chat) => chat.messages.map((lastMessage) => getOutline({ lastMessage }).join());
const createPdf = (text) => ({
  type: 'file',
  mediaType: 'application/pdf',
  filename: 'a.pdf',
  url: `data:application/pdf;base64,${btoa(text)}`,
});

/** Each reply has its request's number, and the user texts that the model was sent. */
function createNumberedScript() {
  let requestCount = 0;
  return ({ userTexts }) => ({ text: `${++requestCount}:${userTexts.join('+')}` });
}

async function listRewinds({ client, identities }) {
  const events = client.open(scopedId(identities.customer, 'chat')).events({ wait: false });
  return (await Array.fromAsync(events)).filter(({ type }) => type === 'rewind');
}

test('regenerate and an edit replace turns, when repeated, after a reload and from a stale tab', async () => {
  const fixture = await setUpGateway(createNumberedScript());
  const first = createChat(fixture.url, 'customer');
  for (const text of ['a', 'b']) await first.sendMessage({ text });
  await first.regenerate();
  await first.regenerate();
  expect(getOutlines(first)).toEqual(['a', '1:a', 'b', '4:a+b']);
  for (const text of ['c', 'b']) await first.sendMessage({ text, messageId: first.messages[2].id });
  expect(getOutlines(first)).toEqual(['a', '1:a', 'b', '6:a+b']);

  const second = await reloadChat(fixture);
  expect(getOutlines(second)).toEqual(getOutlines(first));
  await second.regenerate({ messageId: second.messages[1].id });
  expect(getOutlines(second)).toEqual(['a', '7:a']);
  await second.sendMessage({ text: 'd', messageId: second.messages[0].id });
  expect(getOutlines(await reloadChat(fixture))).toEqual(['d', '8:d']);

  await first.regenerate();
  expect(first.error.message).toContain('message_dropped');
  await first.sendMessage({ text: 'e', messageId: first.messages[0].id });
  expect(getOutlines(await reloadChat(fixture))).toEqual(['e', '9:e']);
});

test('a duplicated request rewinds once, and no write is repeated', async () => {
  const { refund, refunds } = createRefundTool();
  const fixture = await setUpGateway(refundOnRequest, { tools: [refund] });
  const chat = createChat(fixture.url, 'customer');
  await chat.sendMessage({ text: 'refund' });
  const [message, reply] = chat.messages;
  const edited = { ...message, parts: [{ type: 'text', text: 'refund now' }] };
  for (const [body, headers] of [
    [{ trigger: 'regenerate-message', messageId: reply.id }],
    [{ trigger: 'regenerate-message' }, { 'idempotency-key': 'key' }],
    [{ messages: [edited], messageId: message.id }],
  ]) {
    const post = () => fixture.customer.post(API, { id: 'chat', messages: [message], ...body }, headers);
    for (const { text } of [...(await Promise.all([post(), post()])), await post()])
      expect(text).toContain('"outcome":"duplicate"');
  }
  expect(await listRewinds(fixture)).toMatchObject(Array(3).fill({ by: 'customer' }));
  expect([refunds.length, fixture.provider.requests.length]).toEqual([1, 8]);
});

test('a stored file is sent again, and a rejected edit drops nothing', async () => {
  const fixture = await setUpGateway(createNumberedScript());
  await createChat(fixture.url, 'customer').sendMessage({
    text: 'a',
    files: [createPdf('%PDF-1.4 invoice')],
  });
  const chat = await reloadChat(fixture);
  const [{ id: messageId, parts }] = chat.messages;
  await chat.regenerate();
  await chat.sendMessage({ text: 'b', files: [parts[0]], messageId });
  expect(fixture.provider.requests.map(({ raw }) => raw.includes(btoa('%PDF-1.4 invoice')))).toEqual([
    true,
    true,
    true,
  ]);
  expect((await fixture.customer.get(parts[0].url)).status).toBe(200);
  await chat.sendMessage({ text: 'c', files: [createPdf('no PDF')], messageId });
  expect(chat.error.message).toContain('invalid_input');
  expect(await listRewinds(fixture)).toHaveLength(2);
});

test('an edit stops a turn that waits for an approval', async () => {
  const script = ({ userTexts }) =>
    userTexts.at(-1) === 'a' ? { calls: [call('refund')] } : { text: userTexts.join() };
  const { url } = await setUpGateway(script, { tools: [refundTool({ approver: 'user' })] });
  const chat = createChat(url, 'customer');
  await chat.sendMessage({ text: 'a' });
  await chat.sendMessage({ text: 'b', messageId: chat.messages[0].id });
  expect(getOutlines(chat)).toEqual(['b', 'b']);
});

test('the owner forks and rewinds, except during a takeover, and each rewind is recorded', async () => {
  const fixture = await setUpGateway(createNumberedScript());
  const { customer, operator } = fixture;
  await customer.send('chat', 'a');
  const body = { beforeTurn: (await customer.send('chat', 'b')).json.turnId };
  await operator.post(`${PATH}/pause?user=customer`);
  for (const action of ['fork', 'rewind'])
    expect(getStatusAndCode(await customer.post(`${PATH}/${action}`, body))).toEqual([403, 'not_allowed']);
  await operator.post(`${PATH}/resume?user=customer`);

  const fork = () => customer.post(`${PATH}/fork`, body, { 'idempotency-key': 'key' });
  const { conversationId } = (await fork()).json;
  expect((await fork()).json).toEqual({ conversationId });
  expect((await customer.send(conversationId, 'c')).json.result.text).toBe('3:a+c');
  expect(getStatusAndCode(await customer.post(`${PATH}/fork`, { id: conversationId }))).toEqual([
    409,
    'id_conflict',
  ]);
  const restricted = await fixture.serve({ agents: ['other'] });
  expect(getStatusAndCode(await restricted.customer.post(`${PATH}/fork`))).toEqual([404, 'unknown_agent']);

  expect((await customer.post(`${PATH}/rewind`, body)).status).toBe(204);
  expect(getOutlines(await reloadChat(fixture))).toEqual(['a', '1:a']);
  const at = expect.stringMatching(/^20.*Z$/);
  expect((await customer.get(`${PATH}/transcript`)).json.messages).toMatchObject([{ at }, { at }]);
  const events = await customer.events(`${PATH}/events`, { isLast: ({ type }) => type === 'rewind' });
  expectValidEvents(events);
  expect(events.at(-1)).toMatchObject({ ...body, at });
  expect(events.at(-1).by).toBeUndefined();
  expect(await listRewinds(fixture)).toMatchObject([{ by: 'customer' }]);

  const exported = (await operator.get(`${PATH}/export?user=customer`)).json;
  expect(exported.turns.map(({ dropped }) => dropped)).toEqual([undefined, true]);
  const getRequest = (step) => operator.get(`${PATH}/steps/${step}/request?user=customer`);
  expect((await getRequest(2)).json.messages).toMatchObject([{ text: 'a' }, {}, { text: 'b' }]);
  expect(getStatusAndCode(await getRequest(3))).toEqual([404, 'not_found']);

  await customer.post(`${PATH}/close`);
  expect(getStatusAndCode(await customer.post(`${PATH}/fork`))).toEqual([403, 'not_allowed']);
  await operator.post(`${PATH}/fork?user=customer`, { id: 'copy' });
  expect((await customer.get('/v1/conversations/copy')).json).toMatchObject({ state: 'idle' });
});
