import { validateUIMessages } from 'ai';
import { scopedId } from 'perdure/gateway';
import { createLostWrite, write } from '../effects/support';
import { call, createDeferred, waitUntil } from '../support/harness';
import { getStatusAndCode, INTERNAL, refundScript, refundTool, setUpGateway } from './support';
import { API, createChat, getOutline, getParts } from './use-chat';

const CONVERSATION = '/v1/conversations/chat';
const REJECTION = { error: { status: 401, message: INTERNAL } };
const REFUND = { text: 'One moment.', calls: [call('refund', { account: INTERNAL })] };

async function reloadChat(fixture, caller = 'customer') {
  const { messages } = (await fixture[caller].get(`${API}/chat/messages`)).json;
  await validateUIMessages({ messages });
  const chat = createChat(fixture.url, caller, { messages });
  await chat.resumeStream();
  return chat;
}

const getOutputs = (chat) => chat.messages.flatMap(({ parts }) => parts.flatMap((part) => part.output ?? []));
const getContent = (chat) =>
  chat.messages.map((lastMessage) => [lastMessage.role, getOutline({ lastMessage }), lastMessage.metadata]);
const getOutcomePath = (id, outcomeId) =>
  `/v1/conversations/${id}/unknown-outcomes/${outcomeId}?user=customer`;
const getToolMessages = async (caller, path) =>
  (await caller.get(path)).json.messages.filter(({ role }) => role === 'tool');

test('a chat user sees an unknown outcome, its blocked repeat and its resolution, without their details', async () => {
  const { refund, effects } = createLostWrite();
  const fixture = await setUpGateway(refundScript, { tools: [refund] });
  const { url, customer, operator, client, identities } = fixture;
  const chat = createChat(url, 'customer');
  await chat.sendMessage({ text: 'Refund it' });
  expect(getOutputs(await reloadChat(fixture))).toEqual([{ outcome: 'unknown' }]);
  await chat.sendMessage({ text: 'Refund it again' });
  expect(getOutputs(chat)).toEqual([{ outcome: 'unknown' }, { outcome: 'duplicate' }]);
  expect(effects).toHaveLength(1);

  const [{ id }] = (await client.open(scopedId(identities.customer, 'chat')).status()).unknownOutcomes;
  const verdict = { status: 'applied', data: { ledger: INTERNAL }, reason: INTERNAL };
  const resolve = async (body) => getStatusAndCode(await operator.post(getOutcomePath('chat', id), body));
  expect(await resolve({ ...verdict, by: 'manager' })).toEqual([400, 'invalid_input']);
  expect(await resolve(verdict)).toEqual([204, undefined]);
  expect(await resolve(verdict)).toEqual([404, 'not_found']);

  const resolved = { outcome: 'succeeded', resolution: { status: 'applied', at: expect.any(String) } };
  const reloaded = await reloadChat(fixture);
  expect(getOutputs(reloaded)).toEqual([resolved, { outcome: 'duplicate' }]);
  const transcript = await getToolMessages(customer, `${CONVERSATION}/transcript`);
  expect(transcript).toMatchObject([resolved, { outcome: 'duplicate' }]);
  const events = await customer.events(`${CONVERSATION}/events`, {
    isLast: ({ type }) => type === 'outcome-resolved',
  });
  expect(events.flatMap(({ outcome }) => outcome ?? [])).toEqual(['unknown', 'duplicate', 'succeeded']);
  expect(events.find(({ type }) => type === 'turn-end').result.unknownOutcomes).toEqual([
    { callId: transcript[0].callId, tool: 'refund', at: expect.any(String) },
  ]);
  for (const hidden of [INTERNAL, 'operator', id])
    expect(JSON.stringify([events, transcript, reloaded.messages])).not.toContain(hidden);
  const [{ resolution }] = await getToolMessages(operator, `${CONVERSATION}/transcript?user=customer`);
  expect(resolution).toMatchObject({ ...verdict, by: 'operator' });
});

test("only the tenant's operators resolve an outcome of a closed or an expired conversation", async () => {
  const fixture = await setUpGateway(refundScript, { tools: [createLostWrite().refund] });
  const { customer, operator, foreignOperator, client, identities } = fixture;
  const createClosedOutcome = async (id) => {
    await customer.send(id, 'Refund it');
    const conversation = client.open(scopedId(identities.customer, id));
    await conversation.close();
    const [outcome] = (await conversation.status()).unknownOutcomes;
    return { conversation, outcome, path: getOutcomePath(id, outcome.id) };
  };
  const [closed, expired] = await Promise.all(['chat', 'expired'].map(createClosedOutcome));
  // Retention deletes the conversation's own execution only.
  await client.temporal.workflowService.deleteWorkflowExecution({
    namespace: client.namespace,
    workflowExecution: { workflowId: expired.conversation.id },
  });
  for (const { path } of [closed, expired]) {
    expect((await customer.post(path, { status: 'applied' })).status).toBe(403);
    expect((await foreignOperator.post(path, { status: 'applied' })).status).toBe(404);
  }

  expect((await operator.post(closed.path, { status: 'not_applied' })).status).toBe(204);
  const resolved = { outcome: 'failed', resolution: { status: 'not_applied' } };
  expect(await getToolMessages(customer, `${CONVERSATION}/transcript`)).toMatchObject([resolved]);
  expect(getOutputs(await reloadChat(fixture))).toMatchObject([resolved]);

  await waitUntil(async () => (await customer.get('/v1/conversations/expired')).status === 404, 90_000);
  expect((await foreignOperator.request('DELETE', expired.path)).status).toBe(404);
  expect((await operator.request('DELETE', `${expired.path}&reason=Checked`)).status).toBe(204);
  const outcomeWorkflowId = `${expired.conversation.id}/outcome/${expired.outcome.id}`;
  expect(await client.temporal.workflow.result(outcomeWorkflowId)).toMatchObject({
    status: 'dismissed',
    by: 'operator',
    reason: 'Checked',
  });
  expect(fixture.faults).toEqual([]);
});

test('a retry continues a failed run once for each Idempotency-Key, and repeats no write', async () => {
  const run = jest.fn(() => 'paid');
  let isRejecting = true;
  const script = ({ step }) => (step === 0 ? REFUND : isRejecting ? REJECTION : { text: 'Done.' });
  const { customer, serve } = await setUpGateway(script, { tools: [write('refund', run)] });
  const { conversationId, result } = (await customer.post('/v1/runs', { agent: 'agent', message: 'Refund' }))
    .json;
  expect(result.status).toBe('failed');
  const path = `/v1/conversations/${conversationId}`;
  expect((await customer.get(path)).json.lastTurnStatus).toBe('failed');
  const restricted = await serve({ agents: ['other'] });
  expect(getStatusAndCode(await restricted.customer.post(`${path}/retry`))).toEqual([404, 'unknown_agent']);

  isRejecting = false;
  const retry = () => customer.post(`${path}/retry`, { stream: true }, { 'idempotency-key': 'key' });
  const { json } = await retry();
  expect(json.result).toEqual({ status: 'completed', text: 'Done.' });
  expect((await retry()).json).toEqual(json);
  expect(getStatusAndCode(await customer.post(`${path}/retry`))).toEqual([409, 'nothing_to_retry']);
  expect(run).toHaveBeenCalledTimes(1);
});

test('regenerate retries a failed turn, before and after a reload, and sends no message twice', async () => {
  const run = jest.fn(() => 'paid');
  let isRejecting = true;
  const script = (seen) => (seen.step > 0 && isRejecting ? REJECTION : refundScript(seen));
  const fixture = await setUpGateway(script, { tools: [write('refund', run)] });
  const first = createChat(fixture.url, 'customer');
  await first.sendMessage({ text: 'Refund it' });
  await first.regenerate();
  expect([first.status, fixture.provider.requests.length]).toEqual(['error', 3]);

  const chat = await reloadChat(fixture);
  expect(getContent(chat)).toEqual(getContent(first));
  isRejecting = false;
  const headers = { 'idempotency-key': 'key' };
  await chat.regenerate({ headers });
  await first.regenerate({ headers });
  const content = [
    ['user', ['Refund it'], undefined],
    ['assistant', ['One moment.', 'output-available', 'Done.'], { status: 'completed' }],
  ];
  expect([chat.status, getContent(chat)]).toEqual(['ready', content]);
  const reloaded = await reloadChat(fixture);
  expect(getContent(reloaded)).toEqual(content);
  expect([run.mock.calls.length, fixture.provider.requests.length]).toEqual([1, 4]);
  await chat.sendMessage({ text: 'Thanks' });
  expect(getContent(await reloadChat(fixture))).toEqual(getContent(chat));
});

test('an approval in a retried turn continues the same message', async () => {
  let isRejecting = true;
  const script = (seen) => (isRejecting ? REJECTION : refundScript(seen));
  const fixture = await setUpGateway(script, { tools: [refundTool()] });
  const first = createChat(fixture.url, 'operator');
  await first.sendMessage({ text: 'Refund it' });
  isRejecting = false;
  await first.regenerate();
  const chat = await reloadChat(fixture, 'operator');
  expect(getContent(chat)).toEqual(getContent(first));
  await chat.addToolApprovalResponse({ id: getParts(chat).at(-1).approval.id, approved: true });
  await waitUntil(() => chat.error ?? chat.lastMessage.metadata);
  expect(getOutline(chat)).toEqual(['One moment.', 'output-available', 'Done.']);
  expect(chat.messages).toHaveLength(2);
});

test("a waiting turn is visible, and only operators see the provider's error", async () => {
  const recovery = createDeferred();
  let requestCount = 0;
  const script = () =>
    requestCount++ === 0 ? { error: { status: 503, message: INTERNAL } } : recovery.promise;
  const { url, customer, operator } = await setUpGateway(script);
  const chat = createChat(url, 'customer');
  const sending = chat.sendMessage({ text: 'Hi' });
  const modelRetry = { attempt: 1, nextAttemptAt: expect.any(String) };
  expect(await waitUntil(() => chat.lastMessage?.metadata)).toEqual({ modelRetry });
  const readRetryEvent = async (caller) =>
    (
      await caller.events(`${CONVERSATION}/events?user=customer`, {
        isLast: ({ type }) => type === 'model-retry',
      })
    ).at(-1);
  expect(Object.keys(await readRetryEvent(customer))).toEqual([
    'type',
    'cursor',
    'attempt',
    'nextAttemptAt',
    'at',
    'eventId',
  ]);
  expect(await readRetryEvent(operator)).toMatchObject({
    code: 'provider_unavailable',
    message: expect.stringContaining(INTERNAL),
  });
  expect((await customer.get(CONVERSATION)).json.modelRetry).toEqual(modelRetry);
  recovery.resolve({ text: 'Hello.' });
  await sending;
  expect(chat.lastMessage.metadata).toEqual({ modelRetry: null, status: 'completed' });
});

test('no message is lost to a reused Idempotency-Key or useChat message id', async () => {
  const { url, customer } = await setUpGateway(({ userTexts }) => ({
    text: `${userTexts.length}: ${userTexts.at(-1)}`,
  }));
  const send = (message) => customer.send('other', message, { headers: { 'idempotency-key': 'key' } });
  expect((await send('Ship it')).json).toEqual((await send('Ship it')).json);
  expect(getStatusAndCode(await send('Cancel it'))).toEqual([409, 'id_conflict']);

  const chat = createChat(url, 'customer');
  await chat.sendMessage({ text: 'Ship it' });
  const answers = [];
  for (const text of ['Cancel it', 'Ship it', 'Ship it']) {
    await chat.sendMessage({ text, messageId: chat.messages[0].id });
    answers.push(...getOutline(chat));
  }
  expect(answers).toEqual(['1: Cancel it', '1: Ship it', '1: Ship it']);
});

test('a turn is read with wait=0', async () => {
  const answer = createDeferred();
  const { customer } = await setUpGateway(() => answer.promise);
  const { turnId } = (await customer.send('chat', 'Hi', { wait: 0 })).json;
  const readTurn = (id, wait) => customer.get(`${CONVERSATION}/turns/${id}?wait=${wait}`);
  expect((await readTurn(turnId, 0)).status).toBe(202);
  expect((await readTurn('missing', 0)).status).toBe(404);
  answer.resolve({ text: 'Hello.' });
  const { json } = await readTurn(turnId, 30);
  expect(await readTurn(turnId, 0)).toMatchObject({ status: 200, json });
});
