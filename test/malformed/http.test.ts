import fc from 'fast-check';
import { getApiKey, setUpGateway } from '../gateway/support';
import { INTERNAL_ERROR_PATTERN, corruptJsonText, arbitraryText, runs } from './arbitraries';

const MESSAGE = { agent: 'agent', message: 'Hi', stream: false, context: { note: 1 } };
const HISTORY = [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }];
const chatWith = (role, part) => ({ id: 'known', messages: [{ id: 'm', role, parts: [part] }] });
const BODIES = [
  ['/v1/runs?wait=0', { ...MESSAGE, history: HISTORY }],
  ['/v1/conversations/known/messages?wait=0', { ...MESSAGE, whenBusy: 'steer' }],
  ['/v1/conversations/known/approvals/a', { approved: true, reason: 'Fine' }],
  ['/v1/agents/agent/chat', chatWith('user', { type: 'text', text: 'Hi' })],
  [
    '/v1/agents/agent/chat',
    chatWith('assistant', {
      type: 'tool-pay',
      state: 'approval-responded',
      approval: { id: 'a', approved: true },
    }),
  ],
];
const PATHS = [
  '/v1/conversations/*',
  '/v1/conversations?agent=*',
  '/v1/conversations?limit=*',
  '/v1/conversations?user=*',
  '/v1/inbox?agent=*',
  '/v1/conversations/known?user=*',
  '/v1/conversations/known/transcript?from=*',
  '/v1/conversations/known/turns/*?wait=1',
  '/v1/conversations/known/events?from=*',
  '/v1/conversations/known/events?turn=*',
  '/v1/agents/*/chat/known/messages',
];

const posts = fc.oneof(
  ...BODIES.map(([path, valid]) =>
    fc.record({
      method: fc.constant('POST'),
      path: fc.constant(path),
      body: fc.oneof(
        { weight: 9, arbitrary: corruptJsonText(valid) },
        { weight: 1, arbitrary: fc.uint8Array() },
      ),
    }),
  ),
);
const inUrl = fc.oneof(
  arbitraryText.map((text) => encodeURIComponent(text.toWellFormed())),
  fc.constantFrom('%', '%ff', '%ed%a0%80'),
);
const gets = fc
  .tuple(fc.constantFrom(...PATHS), inUrl)
  .map(([path, text]) => ({ path: path.replace('*', () => text) }));

test('malformed bodies, paths and queries are served or refused as a problem, and never fault the gateway', async () => {
  const { url, operator, faults } = await setUpGateway(() => ({ text: 'Hello.' }), {
    gateway: { limits: { requestsPerMinute: 1_000_000 } },
  });
  await operator.send('known', 'Hi');
  const headers = { authorization: `Bearer ${getApiKey('operator')}`, 'content-type': 'application/json' };
  let refused = 0;
  await fc.assert(
    fc.property(fc.oneof(posts, gets), async ({ path, ...request }) => {
      const response = await fetch(url + path, { ...request, headers });
      if (response.ok) return response.body?.cancel();
      const problem = await response.json();
      expect(faults).toEqual([]);
      expect(problem).toMatchObject({ status: response.status, code: expect.any(String) });
      expect(problem.detail).not.toMatch(INTERNAL_ERROR_PATTERN);
      expect(problem.detail.length).toBeLessThan(1_100);
      refused++;
    }),
    { ...runs(150), endOnFailure: true },
  );
  expect(refused).toBeGreaterThan(50);
  expect(faults).toEqual([]);
  expect((await operator.send('known', 'Still there?')).json.result.status).toBe('completed');
});
