import { fetchRuns } from '../support/harness';

/** Counts the events of all of a conversation's runs. */
export async function summarizeHistory(client, id: string) {
  const events = (await fetchRuns(client, id)).flatMap((run) => run.events);
  const getAttributes = (name) => events.flatMap((event) => event[`${name}EventAttributes`] ?? []);
  return {
    eventCount: events.length,
    workflowTaskCount: getAttributes('workflowTaskCompleted').length,
    failedTaskCount: getAttributes('workflowTaskFailed').length,
    timerCount: getAttributes('timerStarted').length,
    activityTypes: getAttributes('activityTaskScheduled').map(({ activityType }) => activityType.name),
  };
}
