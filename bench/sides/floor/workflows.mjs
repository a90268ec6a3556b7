import { proxyActivities, proxyLocalActivities, proxySinks } from '@temporalio/workflow';

const activities = proxyActivities({ startToCloseTimeout: '1 minute' });
const localActivities = proxyLocalActivities({ startToCloseTimeout: '1 minute' });
// A sink hands messages to the worker without recording them in history a second time.
const { transcript } = proxySinks();

/** A minimal durable loop: no validation, heartbeats, queries or recovery of a lost cache. */
export async function runAgent({ message, quick }) {
  const proxy = quick ? localActivities : activities;
  let newItems = [{ role: 'user', content: message }];
  for (;;) {
    transcript.append(newItems);
    const { calls, text } = await proxy.callModel();
    if (calls.length === 0) return text;
    newItems = await Promise.all(
      calls.map(async ({ call_id, name, input }) => ({
        type: 'function_call_output',
        call_id,
        output: await proxy[name](input),
      })),
    );
  }
}
