import { createHttpClient } from '../http-client.mjs';
import { measureStreams } from '../read-stream.mjs';

export const description = 'streamed turns at once, each with one reader, through one gateway';
export const usualSize = 20;
export const unit = 'streams';

export async function measure({ size, setUp }) {
  const gateway = await (await setUp()).addGateway();
  const figures = await measureStreams(createHttpClient(gateway.info.url), size);
  return { ...figures, 'Gateway peak memory, MB': (await gateway.call.getUsage()).peakMb };
}
