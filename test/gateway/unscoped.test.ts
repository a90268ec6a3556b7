import { randomUUID } from 'node:crypto';
import { scopedId } from 'perdure/gateway';
import { conversation, inboxItem } from '../../src/gateway/schemas';
import { createLostWrite } from '../effects/support';
import { waitForApprovals, waitUntil } from '../support/harness';
import { getStatusAndCode, refundScript, refundTool, setUpGateway } from './support';

const toPath = (id, suffix = '') => `/v1/conversations/${encodeURIComponent(`~${id}`)}${suffix}`;
const listIds = async (caller, query = '') =>
  (await caller.get(`/v1/conversations${query}`)).json.conversations.map(({ id }) => id).sort();
const listInbox = async (caller) => (await caller.get('/v1/inbox')).json.items;

test("with the console, an operator reaches the tenant's unscoped conversations, and no others", async () => {
  const fixture = await setUpGateway(refundScript, { tools: [refundTool()], gateway: { console: true } });
  const { client, identities, operator, customer, foreignOperator } = fixture;
  const [ownId, foreignId, ownerlessId] = ['orders/1%2F é?', 'foreign', 'ownerless'].map(
    (name) => `${name}-${randomUUID()}`,
  );
  const foreignScopedId = scopedId(identities.foreignCustomer, 'chat');
  const contexts = [
    [ownId, identities.customer],
    [foreignId, identities.foreignCustomer],
    [foreignScopedId, identities.foreignCustomer],
    [ownerlessId, {}],
  ];
  await Promise.all(contexts.map(([id, context]) => client.start('agent', 'Refund it', { id, context })));
  await waitUntil(async () => (await client.listInboxPage()).items.length === 4);

  const [item, ...otherItems] = await listInbox(operator);
  expect([inboxItem.parse(item).conversationId, otherItems]).toEqual([`~${ownId}`, []]);
  expect(await listIds(operator)).toEqual([`~${ownId}`]);
  expect(await listIds(operator, '?user=customer')).toEqual([`~${ownId}`]);
  expect(await listIds(operator, '?user=other-customer')).toEqual([]);
  expect(await listIds(foreignOperator)).toEqual(['chat', `~${foreignId}`]);
  const missing = await operator.get(toPath('missing'));
  expect(missing.status).toBe(404);
  for (const id of [foreignId, foreignScopedId, ownerlessId])
    expect((await operator.get(toPath(id))).text).toBe(missing.text);

  const withoutConsole = await fixture.serve({ console: false });
  for (const caller of [customer, withoutConsole.operator]) {
    expect(await listIds(caller)).toEqual([]);
    expect(getStatusAndCode(await caller.get(toPath(ownId)))).toEqual([400, 'invalid_input']);
  }

  const local = (await fixture.serve({ authenticate: 'none' })).anonymous;
  expect(await listIds(local)).toEqual([`~${ownerlessId}`]);
  expect((await listInbox(local)).map((entry) => entry.conversationId)).toEqual([`~${ownerlessId}`]);
  expect(conversation.parse((await local.get(toPath(ownerlessId))).json).id).toBe(`~${ownerlessId}`);
  expect((await local.get(toPath(ownId))).text).toBe(missing.text);
  const authenticate = () => ({ tenant: 'local', user: 'local', rights: ['operate'] });
  const localCredential = (await fixture.serve({ authenticate })).anonymous;
  expect((await localCredential.get(toPath(ownerlessId))).text).toBe(missing.text);

  const message = { agent: 'agent', message: 'Yes' };
  expect((await operator.post(toPath(ownId, '/messages'), message)).status).toBe(403);
  expect((await operator.post(toPath(ownId, '/fork'))).status).toBe(400);
  expect((await operator.post(toPath(ownId, `/approvals/${item.id}`), { approved: true })).status).toBe(204);
  expect((await client.open(ownId).approvalRecord())[0].decision.by).toBe('operator');
  expect(await waitForApprovals(client.open(foreignId))).toHaveLength(1);
  expect(fixture.faults).toEqual([]);
});

test('only an operator of the tenant resolves an unknown outcome of a closed unscoped conversation', async () => {
  const { refund } = createLostWrite();
  const { client, tenant, operator, foreignOperator } = await setUpGateway(refundScript, {
    tools: [refund],
    gateway: { console: true },
  });
  const id = randomUUID();
  const { unknownOutcomes } = await client.run('agent', 'Refund it', { id, context: { tenant } });
  const path = toPath(id, `/unknown-outcomes/${unknownOutcomes[0].id}`);
  expect((await foreignOperator.post(path, { status: 'applied' })).status).toBe(404);
  expect((await operator.post(path, { status: 'applied' })).status).toBe(204);
});
