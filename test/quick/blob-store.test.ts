import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createBlobDirectory, createPdf, runTurn, setUpWithOptions } from '../storage/support';
import { call, tool } from '../support/harness';
import { summarizeHistory } from './history';

test("a local tool's large result goes to the blob store, after hooks and encryption", async () => {
  const { blobUrl, listFiles } = createBlobDirectory();
  const { client, chat, id, provider } = await setUpWithOptions(
    ({ step, lastResults: [result] }) =>
      step === 2
        ? { text: result.data.content }
        : {
            calls: [
              step ? call('read_result', { result_id: result.data.result_id, offset: 30_000 }) : call('list'),
            ],
          },
    { blobUrl, encryptionKeys: `one:${randomBytes(32).toString('base64')}` },
    {
      quick: true,
      resultPaging: true,
      tools: [tool('list', () => `${'x'.repeat(30_000)}secret`)],
      hooks: {
        afterToolCall: ({ tool: name, result }) =>
          name === 'list' ? { success: true, data: result.data.replace('secret', 'masked') } : undefined,
      },
    },
  );
  expect((await runTurn(chat, 'Go')).text).toBe('masked');
  expect((await summarizeHistory(client, id)).activityTypes).toEqual([]);
  const objects = listFiles().map((file) => readFileSync(file));
  expect(objects.some((object) => object.length > 30_000)).toBe(true);
  expect(objects.some((object) => object.includes('masked'))).toBe(false);

  // A local model call cannot read the file, so it runs again as an ordinary activity.
  const file = createPdf(1_000);
  expect((await runTurn(chat, 'Read this', { files: [file] })).text).toBe('masked');
  expect(JSON.stringify(provider.requests.at(-1))).toContain(file.data.toString('base64'));
});
