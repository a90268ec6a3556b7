import { validateUIMessages } from 'ai';
import { randomBytes } from 'node:crypto';
import { withFiles } from 'perdure';
import { call, tool } from '../support/harness';
import { readEvents, getStatusAndCode, setUpGateway } from './support';

const pdf = (bytes) => Buffer.concat([Buffer.from('%PDF-1.7\n'), randomBytes(bytes)]).toString('base64');
const png = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');
const API = '/v1/agents/agent/chat';
const chatBody = (...parts) => ({ id: 'chat', messages: [{ id: 'm', role: 'user', parts }] });
const readBase64 = async (response) => Buffer.from(await response.arrayBuffer()).toString('base64');

test('a 10 MB PDF reaches the model, and only those who may see a file read it back', async () => {
  const data = pdf(10_000_000);
  const { customer, otherCustomer, operator, provider, tenant } = await setUpGateway(
    ({ step }) => (step === 0 ? { calls: [call('chart')], usage: { input: 100 } } : { text: 'Read' }),
    { tools: [tool('chart', () => withFiles(1, [{ name: 'chart.html', data: png }]))] },
  );
  const sent = await customer.send('ticket', 'Read it', { files: [{ name: 'Größe "1"\r\n.pdf', data }] });
  expect(sent.json.result.text).toBe('Read');
  expect(provider.requests[0].raw.includes(data)).toBe(true);

  const base = '/v1/conversations/ticket';
  const transcript = await operator.get(`${base}/transcript?user=customer`);
  expect(transcript.text).not.toContain(tenant);
  const [own, result] = transcript.json.messages.flatMap(({ files = [] }) => files);
  expect((await customer.get(`${base}/transcript`)).json.messages.flatMap(({ files = [] }) => files)).toEqual(
    [own],
  );
  const response = await customer.open('GET', `${base}/files/${own.id}`);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    'content-type': 'application/pdf',
    'content-disposition': "attachment; filename*=UTF-8''Gr%C3%B6%C3%9Fe%20%221%22%0D%0A.pdf",
    'x-content-type-options': 'nosniff',
  });
  expect((await readBase64(response)) === data).toBe(true);

  await otherCustomer.send('ticket', 'Mine', { wait: 0 });
  expect(getStatusAndCode(await otherCustomer.get(`${base}/files/${own.id}`))).toEqual([404, 'not_found']);
  expect(getStatusAndCode(await customer.get(`${base}/files/${result.id}`))).toEqual([404, 'not_found']);
  expect((await operator.get(`${base}/files/${result.id}?user=customer`)).headers.get('content-type')).toBe(
    'image/png',
  );
});

test("a run takes wrapped base64, and useChat's files come back as links", async () => {
  const data = pdf(3_000_000);
  const { customer, provider } = await setUpGateway(() => ({ text: 'Read', usage: { input: 100 } }));
  const files = [{ data: data.replace(/.{76}/g, '$&\r\n') }];
  expect((await customer.post('/v1/runs', { agent: 'agent', message: 'Read', files })).status).toBe(200);
  const part = {
    type: 'file',
    mediaType: 'application/pdf',
    filename: 'a.pdf',
    url: `data:application/pdf;base64,${data}`,
  };
  for await (const { type } of readEvents(await customer.open('POST', API, chatBody(part))))
    expect(type).not.toBe('error');
  expect(provider.requests.map(({ raw }) => raw.includes(data))).toEqual([true, true]);

  const { messages } = (await customer.get(`${API}/chat/messages`)).json;
  await validateUIMessages({ messages });
  const [link] = messages[0].parts;
  expect(link).toEqual({ ...part, url: expect.stringMatching(/^\/v1\/conversations\/chat\/files\/\w+$/) });
  expect((await readBase64(await customer.open('GET', link.url))) === data).toBe(true);
});

test('links, other types and too many bytes are refused, and other routes keep their limit', async () => {
  const { customer, operator, provider } = await setUpGateway([], {
    gateway: { limits: { bodyBytes: 1_000, fileBytes: 3_000 } },
  });
  const send = async (data) => getStatusAndCode(await customer.send('ticket', 'Read', { files: [{ data }] }));
  expect(await send(Buffer.from('<html></html>').toString('base64'))).toEqual([400, 'invalid_input']);
  expect(await send(`data:application/pdf;base64,${pdf(10)}`)).toEqual([400, 'invalid_input']);
  expect(await send(pdf(3_001))).toEqual([413, 'too_large']);
  const linked = await customer.post(API, chatBody({ type: 'file', url: `${provider.url}/a.pdf` }));
  expect(linked.json).toMatchObject({ status: 400, detail: expect.stringMatching(/fetches no URL/) });
  const verdict = { approved: true, reason: 'x'.repeat(1_000) };
  expect(getStatusAndCode(await operator.post('/v1/conversations/ticket/approvals/a', verdict))).toEqual([
    413,
    'too_large',
  ]);
  expect(provider.requests).toEqual([]);
});
