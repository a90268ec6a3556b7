import assert from 'node:assert/strict';
import { runRepeatedly } from '../../harness/timing.mjs';
import { AGENT } from '../../work/agent.mjs';
import { createQuestion, PLAIN } from '../../work/script.mjs';
import { connectInterfaces, createOwnedChat, measureInterfaces } from '../interfaces.mjs';
import { waitUntilListed } from '../wait.mjs';

export const description = 'pages of conversations that each wait for one approval';
export const usualSize = 30;
export const unit = 'pending';

const PAGE_SIZE = 20;

export async function measure({ size, setUp }) {
  // The usual warm-up would wait for approvals.
  const fixture = await setUp({ agent: { tool: { approval: true, effect: 'write' } }, warmup: 0 });
  const { client, http, runCli } = await connectInterfaces(fixture);
  const requestApproval = () =>
    createOwnedChat(client, AGENT).chat.send(createQuestion({ ...PLAIN, rounds: 1 }).message);
  await runRepeatedly(size, requestApproval, 24);
  await waitUntilListed(client, size);

  const measureInboxPage = (operation, limit) =>
    measureInterfaces(
      operation,
      {
        library: async () => (await client.listInboxPage({ limit })).items,
        HTTP: async () => (await http.get(`inbox?limit=${limit}`)).items,
        CLI: () => runCli('approvals', '--limit', limit),
      },
      (items) => assert.equal(items.length, Math.min(limit, size)),
    );
  return {
    ...(await measureInboxPage(`Inbox page of ${PAGE_SIZE}`, PAGE_SIZE)),
    ...(await measureInboxPage('Inbox page of all', size)),
  };
}
