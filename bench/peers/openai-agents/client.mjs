import { getVersions } from '../../harness/versions.mjs';
import { connectPeer } from '../shared.mjs';
import { createPlugin } from './plugin.mjs';

export const versions = getVersions(
  import.meta.url,
  '@temporalio/worker',
  '@temporalio/openai-agents',
  '@openai/agents-core',
  'openai',
);

export function connectSide(settings) {
  return connectPeer(settings, {
    plugins: [createPlugin(settings)],
    read: ({ type, delta }) => ({
      text: type === 'output_text_delta' && delta,
      last: type === 'response_done',
    }),
  });
}
