import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { createCommandShell, ROOT } from '../support/command';
import { createTaskQueue, waitUntil } from '../support/harness';
import { expectBatchDelivered } from './nightly-batch';

const shell = createCommandShell();

test('the nightly batch receives each result and its cost', () => expectBatchDelivered(shell, 3));

test('the archive has the export of a closed conversation', async () => {
  const { client, taskQueue } = await createTaskQueue();
  const args = ['worker', path.join(ROOT, 'examples/archive/agents.ts')];
  await shell.perdure(args, { PERDURE_TASK_QUEUE: taskQueue }).waitFor(/Worker ready/);
  const chat = client.conversation('feedback', `${taskQueue}/1`);
  await (await chat.send('The parcel came early')).result();
  await chat.close();
  const file = path.join(shell.directory, 'archive', `${taskQueue}%2F1.json`);
  await waitUntil(() => existsSync(file));
  expect(readFileSync(file, 'utf8')).toMatch(/The parcel came early.*Your feedback is recorded/);
});
