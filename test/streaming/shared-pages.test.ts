import { randomUUID } from 'node:crypto';
import { SharedPages } from '../../src/sdk/shared-pages';
import { LogReader } from '../../src/storage/log-reader';
import { setUp } from '../support/harness';

test('a turn is located by the `locate` query if the worker has no `turnPage` query', async () => {
  const { client, chat, id } = await setUp(() => ({ text: 'Hello' }));
  const turn = await chat.send('Hi');
  await turn.result();
  const reader = new LogReader(client.temporal, undefined, id);
  const expectedIndex = await new SharedPages(reader).locateTurn(turn.id);
  expect(expectedIndex).toEqual(expect.any(Number));

  // The server's own error for an unknown query, as a worker of release 0.1.0 causes it.
  const query = (name, input) => reader.query(name === 'turnPage' ? 'unknownQuery' : name, input);
  const pages = new SharedPages({ query });
  expect(await pages.locateTurn(turn.id)).toBe(expectedIndex);
  expect(await pages.locateTurn(randomUUID())).toBeNull();
});
