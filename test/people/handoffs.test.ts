import { defineAgent } from 'perdure';
import { call, createTaskQueue, expectRunsReplay, startMockProvider, tool } from '../support/harness';

async function setUpAgents(script, createAgents, api = 'anthropic') {
  const provider = await startMockProvider(script);
  const { client, work, taskQueue: id } = await createTaskQueue();
  const model = provider[api]();
  await work(createAgents((name, options) => defineAgent({ name, model, instructions: name, ...options })));
  return { provider, client, id, chat: client.conversation('triage', id) };
}

const runTurn = async (chat, message) => (await chat.send(message)).result();

test.each(['anthropic', 'openai'])(
  'a handoff keeps the conversation with the new agent, on %s',
  async (api) => {
    const script = (seen) =>
      seen.system.includes('triage')
        ? { calls: [call('transfer_to_billing'), call('classify')] }
        : { text: `${seen.toolNames}: ${seen.userTexts}` };
    const { client, chat, id } = await setUpAgents(
      script,
      (createAgent) => {
        const billing = createAgent('billing', { tools: [tool('refund', () => 'ok')] });
        return [
          createAgent('triage', { tools: [tool('classify', () => 'billing')], handoffs: [billing] }),
          billing,
        ];
      },
      api,
    );
    expect(await runTurn(chat, 'Invoice')).toMatchObject({ text: 'refund: Invoice', iterations: 2 });
    expect((await runTurn(chat, 'Thanks')).text).toBe('refund: Invoice,Thanks');
    expect(await chat.status()).toMatchObject({ agent: 'triage', activeAgent: 'billing' });
    await expectRunsReplay(client, id);
  },
);

const transferBack = (seen) =>
  seen.toolNames.length > 0 && seen.body.tool_choice?.type !== 'none'
    ? { calls: [call(seen.toolNames[0])] }
    : { text: 'I give up.' };

test('a cycle of handoffs ends at the iteration cap', async () => {
  const { chat, provider } = await setUpAgents(transferBack, (createAgent) => [
    createAgent('triage', { handoffs: ['billing'], maxIterations: 4 }),
    createAgent('billing', { handoffs: ['triage'], maxIterations: 4 }),
  ]);
  expect((await runTurn(chat, 'Hi')).status).toBe('max_iterations');
  expect(provider.requests).toHaveLength(4);
});

test("the first agent's budget still applies after a handoff", async () => {
  const script = (seen) => ({ calls: [call(seen.toolNames[0])], usage: { input: 400, output: 0 } });
  const { chat, provider } = await setUpAgents(script, (createAgent) => [
    createAgent('triage', { handoffs: ['billing'], budget: { conversation: { tokens: 1_000 } } }),
    createAgent('billing', { tools: [tool('look', () => 'ok')] }),
  ]);
  expect((await runTurn(chat, 'Hi')).status).toBe('budget_exceeded');
  expect(provider.requests.length).toBeLessThanOrEqual(3);
});

test('a handoff to an agent that the worker lacks stops the worker from starting', async () => {
  const start = setUpAgents([], (createAgent) => [createAgent('triage', { handoffs: ['billing'] })]);
  await expect(start).rejects.toThrow(/"billing" must be among the worker's agents/);
});
