import { createGateway } from 'perdure/gateway';
import { ROUTES } from '../../src/gateway/routes';
import { getStatusAndCode, INTERNAL, setUpGateway } from '../gateway/support';
import { call, tool } from '../support/harness';

const PATH = '/v1/conversations/chat';
const getSchema = (name) => ROUTES.find((route) => route.name === name).replies[200].json;

test('event pages lead from the end to the start, and hide details from a chat user', async () => {
  const calls = Array.from({ length: 3 }, (_, index) => call('lookup', { index, note: INTERNAL }));
  const { customer, operator } = await setUpGateway(
    ({ step }) => (step === 0 ? { calls } : { text: 'Done.' }),
    { tools: [tool('lookup', () => INTERNAL)] },
  );
  const history = Array.from({ length: 210 }, (_, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    content: `Text ${index}`,
  }));
  await operator.send('chat', 'Hi', { history });
  const pages = [];
  do
    pages.unshift(
      (await operator.get(`${PATH}/event-page${pages[0] ? `?before=${pages[0].previous}` : ''}`)).json,
    );
  while (pages[0].previous);
  expect(pages).toHaveLength(3);
  expect(getSchema('getEventPage').parse(pages[2])).toEqual(pages[2]);
  const streamed = await operator.events(`${PATH}/events`, { isLast: ({ type }) => type === 'turn-end' });
  expect(pages.flatMap(({ events }) => events)).toEqual(streamed.map(({ eventId, ...event }) => event));
  expect((await operator.get(`${PATH}/event-page?before=x`)).json.detail).toMatch(/^Invalid "before"/);

  const { cursor } = streamed.findLast(({ type }) => type === 'step-end');
  const request = await operator.get(`${PATH}/events/${cursor}/request`);
  expect([request.status, request.json]).toEqual([200, (await operator.get(`${PATH}/steps/2/request`)).json]);
  expect(getStatusAndCode(await operator.get(`${PATH}/events/${streamed.at(-1).cursor}/request`))).toEqual([
    404,
    'not_found',
  ]);

  await customer.send('chat', 'Hi');
  const { text } = await customer.get(`${PATH}/event-page`);
  expect(text).toContain('lookup');
  expect(text).not.toContain(INTERNAL);
  expect((await customer.get('/v1/me')).json).toEqual({
    user: 'customer',
    rights: ['chat'],
    agents: ['agent'],
  });
});

test('the console is opt-in, has a strict content security policy, and validates its options', async () => {
  const options = { client: { conversation() {} }, agents: [], authenticate: () => undefined };
  const fetchPage = (console) =>
    createGateway({ ...options, console }).fetch(new Request('http://localhost/console'));
  expect((await fetchPage(undefined)).status).toBe(404);
  const policy = (await fetchPage(true)).headers.get('content-security-policy');
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  for (const console of [{ temporalUiUrl: 'javascript:void 0' }, { url: 'http://localhost' }, 'yes'])
    expect(() => createGateway({ ...options, console })).toThrow(/console/);
});
