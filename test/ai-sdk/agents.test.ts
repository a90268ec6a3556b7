import { defineAgent } from 'perdure';
import { call, createTaskQueue, fastRetry, startMockProvider, tool } from '../support/harness';
import { startMockVendor, VENDOR_NAMES } from './mock-vendors';

const outage = { error: { status: 503, message: 'Unavailable' } };
const replies = [
  { thinking: 'Pay first.', calls: [call('pay')] },
  { thinking: 'Check.', calls: [call('look', { id: 1 }), call('look', { id: 2 })] },
  undefined,
  { text: 'Paid.' },
];

async function runAgent(model, fallback = []) {
  const pay = jest.fn(() => 'paid');
  const tools = [tool('pay', pay, { effect: 'write' }), tool('look', () => 'found')];
  const { client, work } = await createTaskQueue();
  await work([defineAgent({ name: 'agent', model, fallback, tools })]);
  const result = await client.run('agent', 'Go');
  expect(result).toMatchObject({ status: 'completed', text: 'Paid.', iterations: 3 });
  expect(pay).toHaveBeenCalledTimes(1);
  return result;
}

describe.each(VENDOR_NAMES)('%s', (vendor) => {
  test('completes a tool loop, and gets its reasoning and signatures back', async () => {
    const { model, requests } = await startMockVendor(vendor, (resultCount) => replies[resultCount]);
    const { usage } = await runAgent(model);
    expect(usage).toMatchObject({ inputTokens: 180, cacheReadTokens: 120, outputTokens: 75 });
    expect(JSON.stringify(requests[2])).toMatch(
      /Pay first\..*"signature1".*paid.*Check\..*"signature2".*found/,
    );
    expect(JSON.stringify(requests)).not.toContain('skip_thought_signature_validator');
  });

  test('falls back to anthropic() in mid-turn, which gets none of its reasoning', async () => {
    const getReply = (resultCount) => (resultCount === 0 ? replies[0] : outage);
    const { model } = await startMockVendor(vendor, getReply, { retry: fastRetry });
    const provider = await startMockProvider(({ results }) => replies[results.length]);
    const { fallbacks } = await runAgent(model, [provider.anthropic()]);
    expect(fallbacks).toMatchObject([
      { model: `${model.provider}/${model.id}`, code: 'provider_unavailable' },
    ]);
    expect(provider.requests[0].results).toEqual([{ success: true, data: 'paid' }]);
    expect(provider.requests[0].raw).not.toMatch(/Pay first|signature1/);
  });

  test('is the fallback of anthropic() in mid-turn, and gets none of its reasoning', async () => {
    const provider = await startMockProvider(({ step }) => (step === 0 ? replies[0] : outage));
    const { model, requests } = await startMockVendor(vendor, (resultCount) => replies[resultCount]);
    const result = await runAgent(provider.anthropic({ retry: fastRetry }), [model]);
    expect(result.model).toBe(`${model.provider}/${model.id}`);
    expect(JSON.stringify(requests[0])).toContain('paid');
    expect(JSON.stringify(requests)).not.toContain('Pay first.');
  });
});
