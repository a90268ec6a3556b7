import { getVersions } from '../../harness/versions.mjs';
import { connectPeer } from '../shared.mjs';

export const versions = getVersions(
  import.meta.url,
  '@temporalio/worker',
  '@temporalio/ai-sdk',
  'ai',
  '@ai-sdk/openai',
);

export function connectSide(settings) {
  return connectPeer(settings, {
    read: ({ type, delta }) => ({ text: type === 'text-delta' && delta, last: type === 'finish' }),
  });
}
