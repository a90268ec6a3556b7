import { setTimeout as delay } from 'node:timers/promises';
import { pMap, sum } from '../libraries/index.mjs';

/** The server's own counts, over every run and segment of a conversation. */
export async function measureHistory(temporal, id) {
  const runs = await pMap(
    await listRuns(temporal, id),
    ({ workflowId, runId }) => temporal.workflow.getHandle(workflowId, runId).describe(),
    { concurrency: 4 },
  );
  const sizes = runs.map(({ historySize }) => historySize / 1_000);
  return {
    runs: runs.length,
    events: sum(runs.map(({ historyLength }) => historyLength)),
    kb: sum(sizes),
    largestRunKb: Math.max(...sizes),
  };
}

/** Visibility is eventually consistent, so this polls until the latest run is listed. */
async function listRuns(temporal, id) {
  const newest = await temporal.workflow.getHandle(id).describe();
  for (let attempt = 0; attempt < 300; attempt++) {
    const runs = [];
    for await (const run of temporal.workflow.list({ query: `WorkflowId STARTS_WITH '${id}'` }))
      runs.push(run);
    if (runs.some(({ runId }) => runId === newest.runId)) return runs;
    await delay(100);
  }
  throw new Error(`The server does not list conversation ${id}.`);
}
