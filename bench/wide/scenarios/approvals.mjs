import { runRepeatedly, measureMs } from '../../harness/timing.mjs';
import { getText } from '../../sides/perdure/client.mjs';
import { createQuestion, PLAIN } from '../../work/script.mjs';
import { waitUntilListed } from '../wait.mjs';

export const description = 'conversations that each wait for one approval';
export const usualSize = 50;
export const unit = 'pending';

export async function measure({ size, setUp }) {
  // The usual warm-up would wait for approvals.
  const fixture = await setUp({
    agent: { tool: { approval: true, effect: 'write', quick: false } },
    warmup: 0,
  });
  await approveMany(fixture, 20);
  return approveMany(fixture, size);
}

async function approveMany({ client, createChat }, count) {
  const requestApproval = async () => {
    const { message, check } = createQuestion({ ...PLAIN, rounds: 1 });
    const turn = await createChat().send(message);
    return [turn.conversationId, async () => check(getText(await turn.result()))];
  };
  let finishers, inbox;
  const requestMs = await measureMs(async () => {
    finishers = new Map(await runRepeatedly(count, requestApproval, 24));
    await waitUntilListed(client, count);
  });
  const inboxMs = await measureMs(async () => (inbox = await client.inbox({ limit: count })));
  if (inbox.length !== count) throw new Error(`The inbox has ${inbox.length} approvals, not ${count}.`);

  const approve = async (index) => {
    const { conversationId, id } = inbox[index];
    await client.open(conversationId).decide(id, { approved: true, by: 'bench' });
    await finishers.get(conversationId)();
  };
  return {
    'Until all are listed, ms': requestMs,
    'Reading the inbox, ms': inboxMs,
    'Approving and finishing all, ms': await measureMs(() => runRepeatedly(count, approve, 24)),
  };
}
