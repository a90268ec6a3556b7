import assert from 'node:assert/strict';
import { runRepeatedly } from '../../harness/timing.mjs';
import { getText } from '../../sides/perdure/client.mjs';
import { AGENT } from '../../work/agent.mjs';
import { createQuestion, PLAIN } from '../../work/script.mjs';
import {
  CALL_COUNT,
  connectInterfaces,
  createConversationIds,
  createOwnedChat,
  measureInterfaces,
} from '../interfaces.mjs';

export const description = 'export, last model request, fork and rewind, after turns with one result of 5 KB';
export const usualSize = 15;
export const unit = 'turns';

const MESSAGES_PER_TURN = 4;

export async function measure({ size, setUp }) {
  const { client, http, runCli } = await connectInterfaces(await setUp());
  const { chat, id, path } = createOwnedChat(client, AGENT);
  const turnIds = await runRepeatedly(size, async () => {
    const { message, check } = createQuestion({ ...PLAIN, rounds: 1, resultBytes: 5_000 });
    const turn = await chat.send(message);
    check(getText(await turn.result()));
    return turn.id;
  });

  const [step, messageCount] = [2 * size, MESSAGES_PER_TURN * size];
  const retainedTurnCount = Math.floor(size / 2);
  const beforeTurn = turnIds[retainedTurnCount];
  // Each rewind gets a fork of its own, so that all start from the same length.
  const forks = Array.from({ length: CALL_COUNT }, createConversationIds);
  const createForkCheck = (turnCount) => async (_, index) =>
    assert.equal((await client.open(forks[index].id).transcript()).length, MESSAGES_PER_TURN * turnCount);
  return {
    ...(await measureInterfaces(
      'Export',
      {
        library: () => chat.export(),
        HTTP: () => http.get(`${path}/export`),
        CLI: () => runCli('export', id),
      },
      ({ messages }) => assert.equal(messages.length, messageCount),
    )),
    ...(await measureInterfaces(
      'Model request',
      {
        library: () => chat.getModelRequest({ step }),
        HTTP: () => http.get(`${path}/steps/${step}/request`),
        CLI: () => runCli('show', id, '--step', step),
      },
      // At ten times the size, a summary has replaced the oldest messages.
      ({ messages }) =>
        assert.ok(messages.length === messageCount - 1 || messages[0].text.startsWith('A summary')),
    )),
    ...(await measureInterfaces(
      'Fork',
      {
        library: (index) => chat.fork({ id: forks[index].id }),
        HTTP: (index) => http.post(`${path}/fork`, { id: forks[index].publicId }),
        CLI: (index) => runCli('fork', id, '--id', forks[index].id),
      },
      createForkCheck(size),
    )),
    ...(await measureInterfaces(
      'Rewind by half',
      {
        library: (index) => client.open(forks[index].id).rewind({ beforeTurn }),
        HTTP: (index) => http.post(`${forks[index].path}/rewind`, { beforeTurn }),
        CLI: (index) => runCli('rewind', forks[index].id, '--before-turn', beforeTurn),
      },
      createForkCheck(retainedTurnCount),
    )),
  };
}
