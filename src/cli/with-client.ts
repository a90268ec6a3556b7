import type { ConnectOptions, PerdureClient } from '../sdk';
import { printNotice } from './terminal';

export async function withClient<Result>(
  use: (client: PerdureClient) => Promise<Result>,
  settings: ConnectOptions = {},
): Promise<Result> {
  const { connect } = await import('../sdk/index.js');
  const { isModelRetryWarning } = await import('../sdk/model-retry-warning.js');
  const onWaiting = (message: string): void => {
    // The commands print each attempt from its `model-retry` event.
    if (!isModelRetryWarning(message)) printNotice(message);
  };
  const client = await connect({ ...settings, onWaiting });
  try {
    return await use(client);
  } finally {
    await client.close();
  }
}
