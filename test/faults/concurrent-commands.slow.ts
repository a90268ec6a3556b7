import { fetchRuns, setUp, waitUntil } from '../support/harness';

test('40 concurrent appendMessage calls each add one message, across continue-as-new', async () => {
  const { chat, client, id } = await setUp([{ text: 'Hello' }], { workerOptions: { rolloverEvents: 20 } });
  await (await chat.send('Hi')).result();
  const texts = Array.from({ length: 40 }, (_, index) => `Note ${index}`);
  await Promise.all(texts.map((text) => chat.appendMessage({ author: 'staff', by: 'ops', text })));
  const appended = (await chat.transcript()).slice(2).map(({ text }) => text);
  expect(appended.toSorted()).toEqual(texts.toSorted());
  await waitUntil(async () => (await fetchRuns(client, id)).length > 1);
});
