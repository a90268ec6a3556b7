// Replay runs neither activities nor the client, so the keys of what they write are taken from a live run.
import { randomUUID } from 'node:crypto';
import { fetchRuns } from '../support/harness';
import { CORE_CONVERSATIONS } from './conversations';
import { findPayloads, formatPayloadKeys } from './payload-keys';

/** The payloads of one run that an activity or the client wrote. */
function findExternalPayloads(events) {
  const getTaskKind = ({ scheduledEventId }) =>
    findPayloads(events[Number(scheduledEventId) - 1].activityTaskScheduledEventAttributes.input)[0].value
      .kind;

  return events.flatMap((event) => {
    const started = event.workflowExecutionStartedEventAttributes;
    const update = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest.input;
    const activity = event.activityTaskCompletedEventAttributes ?? event.activityTaskFailedEventAttributes;
    if (started && !started.continuedExecutionRunId)
      return findPayloads({ input: started.input, memo: started.memo }, 'start');
    if (update) return findPayloads(update.args, `update (${update.name})`);
    if (activity) return findPayloads(activity, `activity (${getTaskKind(activity)})`);
    return findPayloads(event.markerRecordedEventAttributes?.details.result, 'local activity');
  });
}

test('activities and the client write payloads with the same keys', async () => {
  const payloads = [];
  for (const { run } of CORE_CONVERSATIONS) {
    const id = randomUUID();
    for (const { events } of await fetchRuns(await run(id), id))
      payloads.push(...findExternalPayloads(events));
  }
  expect(formatPayloadKeys(payloads)).toMatchSnapshot();
}, 120_000);
