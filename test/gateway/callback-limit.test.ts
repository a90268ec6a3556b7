import { scopedId } from 'perdure/gateway';
import { afterTest, call, callThenReport, waitUntil } from '../support/harness';
import { createBookingTool, waitForPendingCalls } from '../waiting/support';
import { getStatusAndCode, setUpGateway } from './support';

const createUnknownToken = (index) => `cb_${String(index).padStart(43, 'x')}`;

async function startBooking(limits) {
  const { tokens, book } = createBookingTool();
  const fixture = await setUpGateway(callThenReport(call('book')), { tools: [book], gateway: { limits } });
  await fixture.customer.send('ticket', 'Ship it', { wait: 0 });
  await waitForPendingCalls(fixture.client.open(scopedId(fixture.identities.customer, 'ticket')));
  const post = (token, body = { data: { tracking: 'T' } }) =>
    fixture.anonymous.post(`/v1/callbacks/${token}`, body);
  // An invalid body is counted, and is rejected without a lookup.
  expect((await post(createUnknownToken(0), {})).status).toBe(400);
  return { ...fixture, post, token: tokens[0] };
}

test('after unknown tokens exhaust callbacksPerMinute, a valid token is accepted up to its own limit', async () => {
  const { post, token } = await startBooking({ callbacksPerMinute: 1, requestsPerMinute: 2 });
  expect(getStatusAndCode(await post(createUnknownToken(1)))).toEqual([429, 'rate_limited']);
  expect((await post(token)).json).toEqual({ duplicate: false });
  expect((await post(token)).json).toEqual({ duplicate: true });
  expect(getStatusAndCode(await post(token))).toEqual([429, 'rate_limited']);
});

test('over callbacksPerMinute, each unknown token causes one read, and at most 4 reads are concurrent', async () => {
  const { post, client } = await startBooking({ callbacksPerMinute: 1 });
  const service = client.temporal.workflowService;
  const readHistory = service.getWorkflowExecutionHistory.bind(service);
  const release = Promise.withResolvers();
  let [readCount, activeCount, maxActiveCount] = [0, 0, 0];
  const spy = jest.spyOn(service, 'getWorkflowExecutionHistory').mockImplementation(async (request) => {
    if (!request.execution.workflowId.startsWith('perdure-callback/')) return readHistory(request);
    readCount++;
    maxActiveCount = Math.max(maxActiveCount, ++activeCount);
    await release.promise;
    return readHistory(request).finally(() => activeCount--);
  });
  afterTest(() => spy.mockRestore());
  const responses = Promise.all(Array.from({ length: 12 }, (_, index) => post(createUnknownToken(index))));
  await waitUntil(() => activeCount >= 4);
  release.resolve();
  expect((await responses).map(({ status }) => status)).toEqual(Array(12).fill(429));
  expect(readCount).toBeLessThanOrEqual(12);
  expect(maxActiveCount).toBe(4);
});
