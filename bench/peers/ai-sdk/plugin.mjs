import { createOpenAI } from '@ai-sdk/openai';
import { AiSdkPlugin } from '@temporalio/ai-sdk';
import { API_KEY } from '../../work/agent.mjs';

export function createPlugin({ modelUrl }) {
  return new AiSdkPlugin({ modelProvider: createOpenAI({ baseURL: modelUrl, apiKey: API_KEY }) });
}
