import { scopedId } from 'perdure/gateway';
import { toPublicId } from '../../src/gateway/ids';
import { ROUTES } from '../../src/gateway/routes';
import { checkConversationId } from '../../src/core/validate';
import { call, waitForApprovals, waitUntil } from '../support/harness';
import { createAddressTool, waitForPendingCalls } from '../waiting/support';
import { refundScript, refundTool, getStatusAndCode, setUpGateway } from './support';
import fc from 'fast-check';

const SECRET = 'Refund my secret purchase';

/** A valid body for each route that takes one. A route that is missing here fails the test with a 400. */
const bodies = (id) => ({
  run: { agent: 'agent', message: 'Hi' },
  send: { agent: 'agent', message: 'Hi' },
  resolve: { status: 'applied' },
  completeCall: { data: { street: 'Quay' } },
  appendMessage: { text: 'Hi' },
  rewind: { beforeTurn: 'turn' },
  decide: { approved: true },
  chat: { id, messages: [{ id: 'm', role: 'user', parts: [{ type: 'text', text: 'Hi' }] }] },
});

test('every route rejects callers without a credential, the right, the tenant or the conversation', async () => {
  const script = ({ userTexts }) =>
    userTexts.at(-1) === SECRET ? { calls: [call('refund'), call('pick_address')] } : { text: 'Hello.' };
  const fixture = await setUpGateway(script, {
    tools: [refundTool(), createAddressTool()],
    gateway: { console: true },
  });
  const { turnId } = (await fixture.customer.send('target', SECRET, { wait: 0 })).json;
  const target = fixture.client.open(scopedId(fixture.identities.customer, 'target'));
  const [approval] = await waitForApprovals(target);
  const [pendingCall] = await waitForPendingCalls(target);
  const reminder = await target.send(SECRET, { delay: '1 day' });
  await waitUntil(async () => (await fixture.operator.get('/v1/inbox')).json.items.length === 1);
  const before = [await target.status(), await target.transcript()];

  const attempt = (caller, route, id, query = '') => {
    const values = {
      id,
      turnId,
      agent: 'agent',
      approvalId: approval.id,
      pendingCallId: pendingCall.id,
      reminderId: reminder.id,
      outcomeId: 'outcome',
      hookId: `hook_${'0'.repeat(32)}`,
      fileId: 'file',
      key: 'budget',
      step: 1,
      cursor: '3.1',
      subagentId: '0'.repeat(12),
    };
    const path = route.path.replace(/\{(\w+)\}/g, (_, name) => values[name]);
    return fixture[caller].request(route.method.toUpperCase(), path + query, bodies(id)[route.name]);
  };
  // Routes that start a conversation go last, so that the others meet an id that the caller has not used.
  const starts = (route) => ['run', 'send', 'chat'].includes(route.name);
  const routes = [...ROUTES.filter((route) => !starts(route)), ...ROUTES.filter(starts)];

  for (const route of routes) {
    const outcome = async (...input) => [route.name, ...getStatusAndCode(await attempt(...input))];
    expect(await outcome('anonymous', route, 'target')).toEqual([route.name, 401, 'unauthenticated']);
    const lacking = {
      chat: ['administrator'],
      operate: ['administrator', 'customer'],
      admin: ['customer', 'manager'],
    };
    for (const caller of lacking[route.right])
      expect(await outcome(caller, route, 'target')).toEqual([route.name, 403, 'not_allowed']);

    // With a console, an operator can also name a conversation by its id in Temporal.
    for (const caller of route.path.includes('{id}') ? ['otherCustomer', 'foreignOperator'] : []) {
      const [real, unused] = await Promise.all(
        [target.id, 'unused'].map((id) => attempt(caller, route, `~${id}`)),
      );
      expect([route.name, caller, real.text]).toEqual([route.name, caller, unused.text]);
      expect([400, 403, 404]).toContain(real.status);
    }

    // An unauthorized caller gets the same response for the target as for an unused id.
    for (const caller of ['otherCustomer', 'foreignCustomer', 'foreignOperator']) {
      for (const query of route.query?.shape.user ? ['', '?user=customer'] : ['']) {
        const [real, unused] = await Promise.all(
          ['target', 'unused'].map((id) => attempt(caller, route, id, query)),
        );
        expect([route.name, caller, real.status]).toEqual([route.name, caller, unused.status]);
        expect(`${route.name} ${real.text}`).not.toMatch(/"status":(400|500)/);
        if (!starts(route)) expect(real.text).toBe(unused.text);
        for (const leak of [SECRET, approval.id, pendingCall.id, reminder.id, fixture.tenant])
          expect(real.text).not.toContain(leak);
        if (!starts(route)) expect(real.text).not.toContain('target');
      }
    }
  }
  expect([await target.status(), await target.transcript()]).toEqual(before);
  expect(fixture.provider.requests.filter(({ raw }) => raw.includes(SECRET))).toHaveLength(1);
  expect(fixture.faults).toEqual([]);
});

test('a conversation that was started under the id but for another owner stays hidden', async () => {
  const { client, customer, identities } = await setUpGateway(refundScript);
  const context = identities.otherCustomer;
  await client.conversation('agent', scopedId(identities.customer, 'odd'), { context }).send('Hi');
  expect(getStatusAndCode(await customer.get('/v1/conversations/odd/transcript'))).toEqual([
    404,
    'not_found',
  ]);
  expect(getStatusAndCode(await customer.send('odd', 'Hi'))).toEqual([404, 'not_found']);
  for (const id of ['odd%2Fsegment%2F1', 'other-customer:odd', 'x'.repeat(65)])
    expect(getStatusAndCode(await customer.get(`/v1/conversations/${id}`))).toEqual([400, 'invalid_input']);
});

test('scoped ids are valid, have no slash, and differ for different owners', async () => {
  const name = fc.oneof(
    fc.string({ unit: fc.constantFrom(...'a:/%3A#'), minLength: 1, maxLength: 4 }),
    fc.integer({ min: 36, max: 50 }).map((length) => 'n'.repeat(length)),
    fc.string({ unit: 'grapheme', minLength: 1, maxLength: 60 }),
  );
  const owner = fc.record({ tenant: name, user: name });
  await fc.assert(
    fc.property(owner, owner, fc.constantFrom('a', 'x'.repeat(64)), (one, other, id) => {
      const scoped = scopedId(one, id);
      checkConversationId(scoped);
      expect(scoped).toMatch(/^[^:/]+:[^:/]+:[^:/]+$/);
      expect(toPublicId(one, scoped)).toBe(id);
      expect(toPublicId(one, `${scoped}/agent/1`)).toBeUndefined();
      if (one.tenant !== other.tenant || one.user !== other.user)
        expect(toPublicId(other, scoped)).toBeUndefined();
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('the context comes from the credential and the application, and only operators add to it', async () => {
  const gateway = { context: ({ user }) => ({ plan: `plan of ${user}`, tenant: 'replaced' }) };
  const instructions = (context) => JSON.stringify(context);
  const { customer, operator, provider, tenant } = await setUpGateway(refundScript, {
    gateway,
    instructions,
  });
  const history = [
    { role: 'user', content: 'Earlier' },
    { role: 'assistant', content: 'Yes' },
  ];
  expect(getStatusAndCode(await customer.send('a', 'Hi', { context: { plan: 'gold' } }))).toEqual([
    403,
    'not_allowed',
  ]);
  expect(getStatusAndCode(await customer.send('a', 'Hi', { history }))).toEqual([403, 'not_allowed']);
  expect(getStatusAndCode(await customer.send('a', 'Hi', { tenant: 'other' }))).toEqual([
    400,
    'invalid_input',
  ]);
  expect(getStatusAndCode(await operator.send('a', 'Hi', { context: { user: 'x' } }))).toEqual([
    400,
    'invalid_input',
  ]);
  expect(getStatusAndCode(await operator.send('a', 'Hi', { agent: 'hidden' }))).toEqual([
    404,
    'unknown_agent',
  ]);

  await operator.send('a', 'Hi', { context: { order: 7, plan: 'gold' }, history });
  const [{ system, userTexts }] = provider.requests;
  expect(JSON.parse(system)).toEqual({ order: 7, plan: 'plan of operator', tenant, user: 'operator' });
  expect(userTexts).toEqual(['Earlier', 'Hi']);
});
