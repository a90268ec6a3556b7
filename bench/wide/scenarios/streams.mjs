import { measureStreams } from '../read-stream.mjs';

export const description = 'streamed turns at once, each with one reader, in one process';
export const usualSize = 20;
export const unit = 'streams';

export async function measure({ size, setUp }) {
  return measureStreams(await setUp(), size);
}
