import { expectReplay } from '../support/harness';
import { readHistories, STORED_VERSIONS } from './stored-histories';

test.each(STORED_VERSIONS)('the histories of %s replay on the production bundle', async (version) => {
  const histories = readHistories(version);
  expect(histories.length).toBeGreaterThan(10);
  await expectReplay(histories);
});

test('replay fails for a history with a different activity type', async () => {
  const stored = readHistories(STORED_VERSIONS[0]).find(({ workflowId }) => workflowId === 'tools');
  const scheduled = stored.history.events.find((event) => event.activityTaskScheduledEventAttributes);
  scheduled.activityTaskScheduledEventAttributes.activityType.name = 'another';
  await expect(expectReplay([stored])).rejects.toThrow(/nondeterminism/i);
});
