import { connect } from 'perdure/client';
import { address } from '../support/harness';

test('"await using" closes the client at the end of its scope', async () => {
  let disposedClient;
  {
    await using client = await connect({ address, taskQueue: 'disposed-client' });
    expect(await client.list()).toEqual([]);
    disposedClient = client;
  }
  await expect(disposedClient.list()).rejects.toThrow('Channel has been shut down');
});

test('"await using" accepts a client that was already closed', async () => {
  await using client = await connect({ address });
  await client.close();
  await expect(client[Symbol.asyncDispose]()).resolves.toBeUndefined();
});
