import { afterTest, call, callThenReport, createDeferred, logs, setUp, tool } from '../support/harness';
import { startTcpProxy } from './tcp-proxy';

test('a drain that stalls with no task running is terminated', async () => {
  const [proxy, frozen] = [await startTcpProxy(), createDeferred()];
  afterTest(proxy.close);
  // The SDK's core is left holding a result that it cannot deliver.
  const tools = [tool('look', () => (proxy.freeze(), frozen.resolve(), 'Seen'))];
  const workerOptions = { address: proxy.address };
  const { chat, worker } = await setUp(callThenReport(call('look')), { tools, workerOptions });
  await chat.send('Go');
  await frozen.promise;

  await worker.stop();
  expect(logs.map(({ meta }) => meta?.error?.message).join()).toContain('The drain was ended');
});
