import { waitForWorker } from '../../src/sdk/worker-check';

test('the pollers are checked again if the event loop was blocked past the timeout', async () => {
  using now = jest.spyOn(Date, 'now').mockReturnValue(0);
  const describeTaskQueue = jest
    .fn()
    .mockImplementationOnce(async () => (now.mockReturnValue(10_000), { pollers: [] }))
    .mockResolvedValue({ pollers: [{ identity: 'worker', lastAccessTime: { seconds: 10 } }] });
  const client = {
    options: { namespace: 'default', loadedDataConverter: { payloadCodecs: [] } },
    workflowService: { describeTaskQueue },
  };
  await expect(waitForWorker(client, 'queue')).resolves.toBeUndefined();
});
