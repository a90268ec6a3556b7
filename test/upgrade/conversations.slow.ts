import { randomBytes, randomUUID } from 'node:crypto';
import { encryptingDataConverter } from 'perdure/client';
import { RELEASE_COMMITS } from '../replay/releases';
import { expectReplay, fetchHistoryText, fetchRuns, waitUntil } from '../support/harness';
import { BUILD_TIMEOUT_MS, buildRelease } from './build-release';
import { startDeployment } from './deployment';
import { createScenarios, TOOL_INPUT } from './scenarios';

const CONTEXT = { tenant: 'acme', user: 'user-1' };

// Replay recomputes a run's state. Only a rollover stores it, so every state is also tested after one.
const CONFIGURATIONS = [
  { title: 'killed worker', client: 'current' },
  { title: 'killed worker, rolled over', client: 'current', rolloverEvents: 60 },
  {
    title: 'killed worker, rolled over, encrypted',
    client: 'current',
    rolloverEvents: 60,
    encryptionKeys: `test:${randomBytes(32).toString('base64')}`,
  },
  { title: 'rolling deploy, released client', client: 'release', isGraceful: true },
];

function formatMessage(message) {
  const formatValue = (value) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    return text.length > 1_000 ? `${text.length} characters` : text;
  };
  if (message.role === 'user') return `${message.note ? 'note' : 'user'}: ${formatValue(message.text)}`;
  if (message.role === 'tool') {
    const { success, data, error } = message.result;
    return `${message.name}: ${success ? formatValue(data) : `error ${error.error_type}`}`;
  }
  const toolNames = message.content.filter(({ type }) => type === 'tool-call').map(({ name }) => name);
  if (toolNames.length > 0) return `calls: ${toolNames.join(',')}`;
  return `text: ${message.content.map(({ text }) => text).join('')}`;
}

/** The history of every run of a workflow and of its child workflows. */
async function fetchHistories(client, workflowId) {
  const histories = [];
  for (const { history, events } of await fetchRuns(client, workflowId)) {
    histories.push({ workflowId, history });
    for (const { childWorkflowExecutionStartedEventAttributes: child } of events)
      if (child) histories.push(...(await fetchHistories(client, child.workflowExecution.workflowId)));
  }
  return histories;
}

async function decryptInPlace(message, codec) {
  if (message === null || typeof message !== 'object' || ArrayBuffer.isView(message)) return;
  if (message.metadata?.encoding) Object.assign(message, (await codec.decode([message]))[0]);
  else for (const child of Object.values(message)) await decryptInPlace(child, codec);
}

describe.each(Object.entries(RELEASE_COMMITS))('upgrade from %s', (version, commit) => {
  let releaseDirectory;
  beforeAll(async () => {
    releaseDirectory = await buildRelease(version, commit);
  }, BUILD_TIMEOUT_MS);

  describe.each(CONFIGURATIONS)('$title', (configuration) => {
    const { encryptionKeys, rolloverEvents } = configuration;
    const scenarios = createScenarios(configuration)
      .filter(({ scheduleActivity }) => !(scheduleActivity && configuration.isGraceful))
      .map((scenario) => ({ ...scenario, id: randomUUID() }));
    const releaseStates = new Map();
    const failedRunId = randomUUID();
    let deployment;

    /** Grows the history with signals that have no handler, until the workflow continues as new. */
    async function rollOver(workflowId) {
      if (!rolloverEvents) return;
      const handle = deployment.clients.release.temporal.workflow.getHandle(workflowId);
      const { runId } = await handle.describe();
      await waitUntil(async () => {
        const description = await handle.describe();
        if (description.runId !== runId) return true;
        for (let length = description.historyLength; length <= rolloverEvents; length++)
          await handle.signal('padding');
      });
    }

    function createFixture({ id, agent = 'agent' }, client) {
      const readLedger = () => deployment.readLedger().filter((entry) => entry.conversationId.startsWith(id));
      return {
        chat: client.conversation(agent, id, { context: CONTEXT }),
        rollOver,
        readLedger,
        readEffects: () => readLedger().map(({ worker, tool }) => `${worker} ${tool}`),
        getRequests: () => deployment.provider.requests.filter(({ raw }) => raw.includes(id)),
      };
    }

    // The first and last messages contain the conversation id, by which `getRequests` filters.
    const sendFirstMessage = async (chat) =>
      (await chat.send(`First ${chat.id}`, { requestId: 'first' })).result();

    async function openConversation(scenario) {
      const fixture = createFixture(scenario, deployment.clients.release);
      const { chat } = fixture;
      const firstResult = await sendFirstMessage(chat);
      if (scenario.hasRunningTask) await rollOver(chat.id);
      await scenario.open(fixture);
      if (!scenario.hasRunningTask) await rollOver(chat.id);
      const histories = await fetchHistories(deployment.clients.release, chat.id);
      releaseStates.set(scenario.id, {
        firstResult,
        status: await chat.status(),
        transcript: await chat.transcript(),
        hasSegments: histories.some(({ workflowId }) => workflowId.includes('/segment/')),
      });
    }

    beforeAll(async () => {
      deployment = await startDeployment(releaseDirectory, configuration);
      await Promise.all(scenarios.map(openConversation));
      await deployment.clients.release.run('agent', 'pay,crash fail', { id: failedRunId });
      await deployment.upgrade(async () => {
        for (const scenario of scenarios)
          await scenario.scheduleActivity?.(createFixture(scenario, deployment.clients.release));
      });
    }, 120_000);

    afterAll(() => deployment?.stop());

    test('resolves the unknown outcome of a failed one-turn run, and retries the run', async () => {
      const { chat, readEffects } = createFixture({ id: failedRunId }, deployment.clients.current);
      const [outcome] = (await chat.status()).unknownOutcomes;
      await chat.resolveOutcome(outcome.id, { status: 'applied', data: 'R-1', by: 'ops-1' });
      expect((await chat.status()).unknownOutcomes).toEqual([]);
      expect(await (await chat.retry()).result()).toMatchObject({ status: 'completed', iterations: 2 });
      expect((await chat.transcript()).map(formatMessage).at(-2)).toMatch(/^note: .*was applied.*R-1/);
      expect(readEffects().sort()).toEqual(['release crash', 'release pay']);
    });

    test.each(scenarios)('continues a conversation: $name', async (scenario) => {
      const { clients, provider } = deployment;
      const fixture = createFixture(scenario, clients[configuration.client]);
      const { chat, readEffects, readLedger, getRequests } = fixture;
      const releaseState = releaseStates.get(scenario.id);
      expect(releaseState.hasSegments).toBe(Boolean(scenario.hasSegments && rolloverEvents));
      if (!scenario.hasRunningTask && !scenario.scheduleActivity)
        expect(await chat.status()).toMatchObject(releaseState.status);

      await scenario.resume?.(fixture);
      // A request id that the release accepted returns its result, and starts no turn.
      expect(await sendFirstMessage(chat)).toMatchObject(releaseState.firstResult);
      const lastResult = await (await chat.send(`Last ${chat.id}`)).result();
      expect(lastResult).toMatchObject({ status: 'completed', text: 'Done', iterations: 1 });

      // The released client adds no time to a message.
      const timedTranscript = await clients.current.open(chat.id).transcript();
      const transcript = timedTranscript.map(({ at, ...message }) => message);
      const timedMessages = rolloverEvents ? timedTranscript.slice(-2) : timedTranscript;
      expect(timedMessages.filter(({ at }) => !at)).toEqual([]);
      expect(transcript.slice(0, releaseState.transcript.length)).toEqual(releaseState.transcript);
      expect(transcript.map(formatMessage)).toEqual([
        `user: First ${chat.id}`,
        'text: Done',
        ...scenario.transcript,
        `user: Last ${chat.id}`,
        'text: Done',
      ]);
      expect(await clients.release.open(chat.id).transcript()).toEqual(transcript);

      const lastRequest = getRequests().at(-1);
      const filterByRole = (role) => transcript.filter((message) => message.role === role);
      if (scenario.isCompacted) {
        expect(lastRequest.userTexts[0]).toContain('A summary.');
        expect(lastRequest.raw).not.toContain(`First ${chat.id}`);
      } else {
        expect(lastRequest.system).toContain('Help.');
        expect(lastRequest.userTexts).toEqual(
          expect.arrayContaining(filterByRole('user').map(({ text }) => text)),
        );
        expect(lastRequest.results).toEqual(filterByRole('tool').map(({ result }) => result));
      }
      expect(provider.refusals).toEqual([]);

      await chat.close();
      expect(readEffects().toSorted()).toEqual(scenario.effects.toSorted());
      for (const entry of readLedger()) expect(entry).toMatchObject({ input: TOOL_INPUT, context: CONTEXT });
      const storedText = await fetchHistoryText(clients.current, chat.id);
      expect(storedText.includes(`Last ${chat.id}`)).toBe(!encryptionKeys);
    });

    test('the histories that both versions wrote replay', async () => {
      const histories = [];
      for (const { id } of scenarios)
        histories.push(...(await fetchHistories(deployment.clients.current, id)));
      if (encryptionKeys)
        await decryptInPlace(histories, encryptingDataConverter(encryptionKeys).payloadCodecs[0]);
      await expectReplay(histories);
    });

    test("the released client starts, streams, lists, stops and deletes on today's worker", async () => {
      const client = deployment.clients.release;
      expect(await client.run('agent', 'look,pay')).toMatchObject({ status: 'completed', toolCalls: 2 });

      const chat = client.conversation('agent', randomUUID(), { context: { tenant: randomUUID() } });
      const events = await Array.fromAsync((await chat.send('look', { stream: true })).events());
      const textDeltas = events.filter(({ type }) => type === 'text-delta');
      expect(textDeltas.map(({ text }) => text).join('')).toBe('Done');
      expect(events.at(-1)).toMatchObject({ type: 'turn-end', result: { status: 'completed' } });

      const turn = await chat.send('refund');
      const { tenant } = await chat.info();
      const item = await waitUntil(async () => (await client.inbox({ tenant }))[0]);
      expect(item).toMatchObject({ type: 'approval', conversationId: chat.id, tool: 'refund' });
      expect(await client.list({ tenant })).toMatchObject([{ id: chat.id, state: 'awaiting_approval' }]);
      await chat.stop();
      expect((await turn.result()).status).toBe('stopped');

      await chat.delete();
      await waitUntil(() =>
        chat.info().then(
          () => false,
          ({ code }) => code === 'not_found',
        ),
      );
    });
  });
});
