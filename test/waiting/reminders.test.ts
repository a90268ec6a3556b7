import { defineReminderTool } from 'perdure';
import {
  call,
  callThenReport,
  delay,
  expectRunsReplay,
  getErrorTypes,
  setUp,
  waitUntil,
} from '../support/harness';
import { getResults } from './support';

const echo = (seen) => ({ text: seen.userTexts.at(-1) });

test('a delayed message gets its turn when it is due, and a cancelled one gets none', async () => {
  const { client, chat, id, provider } = await setUp(echo);
  const cancelled = await chat.send('Never', { delay: '1 day', requestId: 'later' });
  expect(await chat.listReminders()).toMatchObject([{ id: 'later', message: 'Never', author: 'user' }]);
  const sentAt = Date.now();
  const turn = await chat.send('Parcel picked up', { author: 'system', delay: '1 second' });
  expect((await turn.result()).text).toMatch(/^<system_message.*\nParcel picked up/);
  expect(Date.now() - sentAt).toBeGreaterThan(900);

  await chat.cancelReminder('later');
  expect((await cancelled.result()).status).toBe('stopped');
  await expect(chat.cancelReminder('later')).rejects.toMatchObject({ code: 'not_found' });
  expect([await chat.listReminders(), provider.requests.length]).toEqual([[], 1]);
  await expectRunsReplay(client, id);
});

test('the reminder tool wakes the conversation, and rejects a delay without a unit', async () => {
  const remind = callThenReport(
    call('set_reminder', { message: 'Check the parcel', delay: '1 second' }),
    call('set_reminder', { message: 'Check again', delay: '5' }),
  );
  const script = (seen) => (seen.userTexts.length > 1 ? echo(seen) : remind(seen));
  const { chat } = await setUp(script, { tools: [defineReminderTool()] });
  const results = await getResults(await chat.send('Follow up'));
  expect(getErrorTypes(results)).toEqual(['ok', 'invalid_arguments']);
  expect((await chat.turn(results[0].data.reminder_id).result()).text).toContain('Check the parcel');
});

test('a reminder holds off idleTimeout until it is cancelled', async () => {
  const { chat } = await setUp(echo, { idleTimeout: '1 second' });
  await chat.send('Later', { delay: '1 day', requestId: 'later' });
  await delay(2_500);
  expect((await chat.status()).state).toBe('idle');
  await chat.cancelReminder('later');
  await waitUntil(async () => (await chat.status()).state === 'closed');
});

test('reminders are bounded, and close cancels them', async () => {
  const { chat } = await setUp(echo);
  const turn = await chat.send('x'.repeat(60_000), { delay: '1 day' });
  await expect(chat.send('x'.repeat(60_000), { delay: '1 day' })).rejects.toMatchObject({
    code: 'queue_full',
  });
  await expect(chat.send('Hi', { delay: 'soon' })).rejects.toMatchObject({ code: 'invalid_input' });
  await chat.close();
  expect((await turn.result()).status).toBe('stopped');
});

test('the model can set only so many reminders between two messages', async () => {
  const remind = (count, delay) =>
    Array.from({ length: count }, (_, index) => call('set_reminder', { message: `Check ${index}`, delay }));
  const script = (seen) =>
    callThenReport(
      ...(seen.userTexts.length === 1 ? [...remind(1, '1 ms'), ...remind(99, '1 day')] : remind(1, '2 days')),
    )(seen);
  const { chat } = await setUp(script, { tools: [defineReminderTool()] });
  const [first] = await getResults(await chat.send('Follow up'));
  expect(getErrorTypes(await getResults(chat.turn(first.data.reminder_id)))).toEqual(['not_started']);
  expect(getErrorTypes(await getResults(await chat.send('Once more')))).toEqual(['ok']);
});
