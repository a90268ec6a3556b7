import { defineAgent, defineSubagent } from 'perdure';
import { scopedId } from 'perdure/gateway';
import { scriptedModel } from 'perdure/testing';
import { isDescendant } from '../../src/core/ids';
import { getStatusAndCode, setUpGateway } from '../gateway/support';
import { createCommandShell } from '../support/command';
import {
  createTaskQueue,
  expectRunsReplay,
  fetchHistoryText,
  fetchRuns,
  setUp,
  waitUntil,
} from '../support/harness';

const shell = createCommandShell();
const reply = () => ({ text: 'Done' });
const waitForLength = (array, length) => waitUntil(() => array.length >= length);

function createRecordingHooks() {
  const [turns, closes] = [[], []];
  const hooks = { onTurnEnd: (event) => turns.push(event), onClose: (event) => closes.push(event) };
  return { turns, closes, hooks };
}

const listChildIds = async (client, id) =>
  (await fetchRuns(client, id))
    .flatMap(({ events }) => events)
    .flatMap((event) => event.startChildWorkflowExecutionInitiatedEventAttributes?.workflowId ?? []);

test('each turn and the close are reported, across continue-as-new', async () => {
  const { turns, closes, hooks } = createRecordingHooks();
  const { client, id } = await setUp(reply, { workerOptions: { ...hooks, rolloverEvents: 1 } });
  const context = { tenant: 'acme' };
  const chat = client.conversation('agent', id, { context });
  const common = {
    id: expect.any(String),
    at: expect.any(String),
    conversationId: id,
    agent: 'agent',
    context,
  };
  const expected = [];
  for (const turnId of ['a', 'b']) {
    const result = await (await chat.send('Hi', { requestId: turnId })).result();
    expected.push({ ...common, turnId, result });
  }
  await chat.close();
  await Promise.all([waitForLength(turns, 2), waitForLength(closes, 1)]);
  expect(turns.toSorted((first, second) => first.turnId.localeCompare(second.turnId))).toEqual(expected);
  expect(closes).toEqual([common]);

  const childIds = await listChildIds(client, id);
  expect(new Set(childIds).size).toBe(3);
  expect(childIds.every((childId) => isDescendant(id, childId))).toBe(true);
  expect((await fetchRuns(client, id)).length).toBeGreaterThan(1);
  await expectRunsReplay(client, id);
});

test('a worker without hooks records nothing about them', async () => {
  const { client, id } = await setUp(reply);
  await client.run('agent', 'Hi', { id });
  expect(await fetchHistoryText(client, id)).not.toMatch(/hook/i);
});

test('a run completes while its hook runs, and its subagent calls no hook', async () => {
  const { turns, hooks } = createRecordingHooks();
  const released = Promise.withResolvers();
  const helper = defineAgent({ name: 'helper', model: scriptedModel(['Found']) });
  const model = scriptedModel([{ calls: [{ name: 'ask', args: { message: 'Look' } }] }, 'Done']);
  const tools = [defineSubagent({ agent: helper, name: 'ask', description: 'Use for research.' })];
  const { client, work, taskQueue: id } = await createTaskQueue();
  await work([defineAgent({ name: 'agent', model, tools }), helper], {
    onTurnEnd: (event) => hooks.onTurnEnd(event) && released.promise,
  });
  expect((await client.run('agent', 'Hi', { id })).text).toBe('Done');
  await waitForLength(turns, 1);
  released.resolve();
  expect(turns).toMatchObject([{ conversationId: id }]);
  const [subagentId] = await listChildIds(client, id);
  expect(subagentId).toContain('/agent/');
  expect(await listChildIds(client, subagentId)).toEqual([]);
});

test('an idle timeout and a cancellation call onClose, and an unknown agent calls onTurnEnd', async () => {
  const { turns, closes, hooks } = createRecordingHooks();
  const { client, work, taskQueue } = await createTaskQueue();
  const model = scriptedModel(() => 'Done');
  const agents = [
    defineAgent({ name: 'idle', model, idleTimeout: 100 }),
    defineAgent({ name: 'open', model }),
  ];
  await work(agents, hooks);
  for (const { name } of agents)
    await (await client.conversation(name, `${taskQueue}-${name}`).send('Hi')).result();
  await client.temporal.workflow.getHandle(`${taskQueue}-open`).cancel();
  await client.run('missing', 'Hi');
  await Promise.all([waitForLength(turns, 3), waitForLength(closes, 2)]);
  expect(closes.map(({ agent }) => agent).sort()).toEqual(['idle', 'open']);
  expect(turns.find(({ agent }) => agent === 'missing').result.error.code).toBe('unknown_agent');
});

test('the largest context and result arrive in full, and are stored encrypted', async () => {
  const { turns, closes, hooks } = createRecordingHooks();
  const encryptionKeys = `test:${Buffer.alloc(32, 1).toString('base64')}`;
  const { client, work, taskQueue: id } = await createTaskQueue({ encryptionKeys });
  const [text, context] = ['answer '.repeat(213_000), { note: 'remark '.repeat(71_000) }];
  await work([defineAgent({ name: 'agent', model: scriptedModel([text]) })], { ...hooks, encryptionKeys });
  expect((await client.run('agent', 'Hi', { id, context })).status).toBe('completed');
  await Promise.all([waitForLength(turns, 1), waitForLength(closes, 1)]);
  expect(turns[0].result.text).toHaveLength(text.length);
  for (const event of [...turns, ...closes]) expect(event.context.note).toHaveLength(context.note.length);
  const history = await fetchHistoryText(client, `${id}/hook/${turns[0].id}`);
  expect(/answer answer|remark remark/.test(history)).toBe(false);
});

test('a hook that keeps failing reaches the inbox, where it is retried or dismissed', async () => {
  const [attempts, notifications] = [[], []];
  let isDown = true;
  const callService = (event) => {
    attempts.push(event.id);
    if (isDown) throw new Error('The service is down.');
  };
  const notify = (item) => notifications.push(item);
  const { client, taskQueue, customer, operator, foreignOperator, identities } = await setUpGateway(reply, {
    workerOptions: { onTurnEnd: callService, onClose: callService, hookRetryMs: 1, notify },
  });
  const countAttempts = (item) => attempts.filter((id) => id === item.id).length;
  const conversationId = scopedId(identities.customer, 'chat');
  const chat = client.open(conversationId);
  await customer.send('chat', 'One');
  await customer.send('chat', 'Two');
  await chat.close();
  const items = await waitUntil(async () => {
    const { json } = await operator.get('/v1/inbox');
    return json.items.length === 3 && json.items.toSorted((a, b) => a.tool.localeCompare(b.tool));
  });
  const [closed, first, second] = items;
  expect(items).toMatchObject(
    ['onClose', 'onTurnEnd', 'onTurnEnd'].map((tool) => ({
      type: 'failed-hook',
      tool,
      conversationId: 'chat',
      reason: 'The service is down.',
    })),
  );
  expect(items.map(countAttempts)).toEqual([2, 2, 2]);
  await waitForLength(notifications, 3);
  expect(notifications).toContainEqual({ ...closed, conversationId });
  expect(await client.inbox()).toContainEqual({ ...closed, conversationId });
  const env = { PERDURE_TASK_QUEUE: taskQueue };
  expect((await shell.perdure(['approvals'], env).ended).stdout).toMatch(
    new RegExp(`Hook failed: onClose[^]*perdure retry-hook .* ${closed.id}`),
  );

  const getPath = ({ id }, suffix = '') => `/v1/conversations/chat/failed-hooks/${id}${suffix}?user=customer`;
  const retry = async (caller) => getStatusAndCode(await caller.post(getPath(first, '/retry')));
  expect((await foreignOperator.get('/v1/inbox')).json.items).toEqual([]);
  expect(await retry(foreignOperator)).toEqual([404, 'not_found']);
  expect(await retry(customer)).toEqual([403, 'not_allowed']);
  isDown = false;
  expect(await retry(operator)).toEqual([204, undefined]);
  expect((await operator.request('DELETE', getPath(second))).status).toBe(204);
  expect((await shell.perdure(['retry-hook', conversationId, closed.id], env).ended).code).toBe(0);
  await waitForLength(attempts, 8);
  expect(items.map(countAttempts)).toEqual([3, 3, 2]);
  expect(await retry(operator)).toEqual([404, 'not_found']);
  await expect(chat.dismiss(second.id)).rejects.toMatchObject({ code: 'not_found' });
  expect(await client.inbox()).toEqual([]);
  await expectRunsReplay(client, `${conversationId}/hook/${first.id}`);
});
