// Run it with `node --test`. It starts a Temporal server of its own, and needs no key.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scriptedModel, startTestEnvironment } from 'perdure/testing';
import { loadModule } from 'perdure/worker';

test('the assistant looks up an order', async (t) => {
  const { agents } = await loadModule('agents.ts');
  const model = scriptedModel([
    { calls: [{ name: 'get_order', args: { orderId: '123' } }] },
    'It has shipped.',
  ]);
  const { client, stop } = await startTestEnvironment({ agents, model });
  t.after(stop);

  const result = await client.run('assistant', 'Where is order 123?');

  assert.equal(result.status, 'completed');
  const toldToModel = model.requests[1].messages.at(-1).result;
  assert.deepEqual(toldToModel, { success: true, data: { status: 'shipped', total: 616 } });
});
