import { createRequire } from 'node:module';
import { API_KEY } from '../../work/agent.mjs';
import { TOPIC } from '../stream-names.mjs';

// The plugin is CommonJS. Importing the provider would load a second copy of the agents SDK beside it.
const require = createRequire(import.meta.url);
const { OpenAIProvider } = require('@openai/agents-openai');
const { OpenAIAgentsPlugin } = require('@temporalio/openai-agents');

export function createPlugin({ modelUrl, quick = false }) {
  return new OpenAIAgentsPlugin({
    modelProvider: new OpenAIProvider({ baseURL: modelUrl, apiKey: API_KEY }),
    modelParams: {
      startToCloseTimeout: '1 minute',
      streamingTopic: TOPIC,
      streamingBatchInterval: '100ms',
      useLocalActivity: quick,
    },
  });
}
