import { hash } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { stringify } from 'safe-stable-stringify';
import { createCommandShell } from '../support/command';
import { afterTest, createTaskQueue } from '../support/harness';
import { retryTransientErrors } from '../support/retry-transient-errors';
import { startRecordedBackend, type WriteInterceptor } from './recorded-backend';
import { isFailure, isWrite, listCalls, readRecording, RECORDING_FILE } from './recording';

const AGENTS_FILE = path.join(__dirname, 'agents.js');
const CALLER_COUNT = 50;
const KILL_COUNT = 4;
const WRITES_PER_KILL = 15;
const TEST_TIMEOUT_MS = 600_000;

const shell = createCommandShell();

/** `intercept` also turns on `reconcile`. */
async function setUpWorkload(intercept?: WriteInterceptor) {
  const { instructions, conversations } = readRecording();
  const { ledgers, reconciliations, requestDigests, ...urls } = await startRecordedBackend(
    conversations,
    intercept,
  );
  const { client, taskQueue } = await createTaskQueue();
  const names = new Set(conversations.flatMap(listCalls).map(({ name }) => name));
  const tools = [...names].map((name) => ({ name, effect: isWrite({ name }) ? 'write' : 'read' }));
  const env = {
    PERDURE_TASK_QUEUE: taskQueue,
    WORKLOAD: JSON.stringify({
      ...urls,
      instructions,
      tools,
      hasReconcile: Boolean(intercept),
      reportsRequests: !intercept,
    }),
  };

  function spawnWorker() {
    const worker = shell.perdure(['worker', AGENTS_FILE], env);
    afterTest(() => worker.stop('SIGKILL'));
    return worker;
  }

  /** Replays every conversation, and checks each answer. */
  async function replayConversations(beforeClose?) {
    const queue = conversations.entries();
    const runCaller = async () => {
      for (const [index, turns] of queue) {
        const chat = client.conversation('airline', `${taskQueue}-${index}`, { context: { index } });
        for (const [turnIndex, { message, answer }] of turns.entries()) {
          const turn = await retryTransientErrors(() =>
            chat.send(message, { requestId: `turn-${turnIndex}` }),
          );
          const { status, text, error, unknownOutcomes } = await turn.result();
          expect({ index, status, text, error, unknownOutcomes }).toEqual({
            index,
            status: 'completed',
            text: answer,
          });
        }
        await beforeClose?.(chat, index);
        await retryTransientErrors(() => chat.close());
      }
    };
    await Promise.all(Array.from({ length: CALLER_COUNT }, runCaller));
  }

  const expectedLedgers = conversations.map((turns) =>
    listCalls(turns)
      .filter(isWrite)
      .map((call) => ({ name: call.name, input: JSON.parse(call.args), isApplied: !isFailure(call) })),
  );
  return { spawnWorker, replayConversations, ledgers, expectedLedgers, reconciliations, requestDigests, env };
}

(existsSync(RECORDING_FILE) ? describe : describe.skip)(`the conversations in ${RECORDING_FILE}`, () => {
  test('are read completely', () => {
    const { conversations } = readRecording();
    const calls = conversations.flatMap(listCalls);
    const turns = conversations.flat();
    expect([conversations, turns, calls, calls.filter(isWrite)].map(({ length }) => length)).toEqual([
      200, 1_341, 1_164, 298,
    ]);
  });

  test(
    'replay with every answer and every write as recorded, show each request, and pass perdure eval',
    async () => {
      const { spawnWorker, replayConversations, ledgers, expectedLedgers, requestDigests, env } =
        await setUpWorkload();
      await spawnWorker().waitFor(/Worker ready/);
      const exports = [];
      let stepCount = 0;
      await replayConversations(async (chat, index) => {
        exports[index] = await chat.export();
        const digests = [];
        for (const { step } of exports[index].messages)
          if (step) digests.push(hash('sha256', stringify(await chat.getModelRequest({ step }))));
        expect({ index, digests }).toEqual({ index, digests: [...requestDigests[index]] });
        stepCount += digests.length;
      });
      expect(stepCount).toBe(1_341 + 1_164);

      // One run has the 200 exports, and a copy of one in which an argument is changed.
      const changed = structuredClone(exports[0]);
      const call = changed.turns
        .flatMap(({ calls }) => calls)
        .find(({ name }) => name === 'get_user_details');
      const { user_id: userId } = JSON.parse(call.arguments);
      call.arguments = '{"user_id":"another_user"}';
      for (const [name, exported] of Object.entries({ ...exports, changed }))
        writeFileSync(path.join(shell.directory, `${name}.json`), JSON.stringify(exported));
      const { code, stdout } = await shell.perdure(
        ['eval', AGENTS_FILE, '.', '--recorded', '--compare-text', '--json'],
        env,
      ).ended;
      const { conversations: reports } = JSON.parse(stdout);
      const message = `get_user_details arguments.user_id: recorded "another_user", replayed "${userId}"`;
      expect(reports.filter(({ passed }) => !passed)).toMatchObject([
        { file: 'changed.json', differences: [{ message }] },
      ]);
      expect([code, reports.length]).toEqual([1, 201]);
      expect(ledgers).toEqual(expectedLedgers);
    },
    TEST_TIMEOUT_MS,
  );

  test(
    'replay with every answer and every effect as recorded, while workers are killed',
    async () => {
      let [writeCount, killCount] = [0, 0];
      // Each kill hits a running write. Every other one of those has its effect.
      const { spawnWorker, replayConversations, ledgers, expectedLedgers, reconciliations } =
        await setUpWorkload(async (call, pid) => {
          const index = workers.findIndex(({ child }) => child.pid === pid);
          if (
            index < 0 ||
            isFailure(call) ||
            killCount === KILL_COUNT ||
            ++writeCount % WRITES_PER_KILL !== 0
          )
            return true;
          const hasEffect = ++killCount % 2 === 0;
          const [worker] = workers.splice(index, 1, spawnWorker());
          await worker.stop('SIGKILL');
          return hasEffect;
        });
      const workers = [spawnWorker(), spawnWorker()];
      await Promise.all(workers.map((worker) => worker.waitFor(/Worker ready/)));
      await replayConversations();

      // A declined write has no effect, so it is made again if a kill loses its result.
      const listEffects = (ledger) => ledger.filter(({ isApplied }) => isApplied);
      expect(ledgers.map(listEffects)).toEqual(expectedLedgers.map(listEffects));
      expect(killCount).toBe(KILL_COUNT);
      expect(new Set(reconciliations)).toEqual(new Set(['applied', 'not_applied']));
    },
    TEST_TIMEOUT_MS,
  );
});
