// `npm run record-histories`: one conversation of each kind, into test/histories/<version>.
import { historyToJSON } from '@temporalio/common/proto-utils';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { version } from '../../package.json';
import { getLedgerWorkflowId } from '../../src/storage/shared-usage';
import { ROOT } from '../support/command';
import { fetchRuns } from '../support/harness';
import { CONVERSATIONS } from './conversations';
import { RELEASE_COMMITS } from './releases';
import { HISTORIES_DIRECTORY } from './stored-histories';

const outputDirectory = path.join(HISTORIES_DIRECTORY, version);

beforeAll(() => {
  if (version in RELEASE_COMMITS) {
    throw new Error(
      `Version ${version} is released, so test/histories/${version} must not be recorded again. Raise "version" in package.json first.`,
    );
  }
  rmSync(outputDirectory, { recursive: true, force: true });
  mkdirSync(outputDirectory, { recursive: true });
});

/** Saves every run of the workflow, and of each child workflow that it started. */
async function saveHistories(client, workflowId, name) {
  let childCount = 0;
  for (const [index, { history, events }] of (await fetchRuns(client, workflowId)).entries()) {
    const json = JSON.stringify({ workflowId, history: JSON.parse(historyToJSON(history)) });
    const anonymizedJson = json.replaceAll(`@${hostname()}`, '@host').replaceAll(ROOT, '');
    writeFileSync(path.join(outputDirectory, `${name}-${index + 1}.json`), `${anonymizedJson}\n`);
    for (const { startChildWorkflowExecutionInitiatedEventAttributes: child } of events)
      if (child) await saveHistories(client, child.workflowId, `${name}-child-${++childCount}`);
  }
}

test.each(CONVERSATIONS)('records $kind', async ({ kind, run }) => {
  const client = await run(kind);
  await saveHistories(client, kind, kind);
  if (kind !== 'shared-budget') return;
  const { taskQueue } = await client.temporal.workflow.getHandle(kind).describe();
  await saveHistories(client, getLedgerWorkflowId(taskQueue, 'acme'), `${kind}-ledger`);
});
