import { TemporalProvider, temporalProvider } from '@temporalio/ai-sdk/workflow';
import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';
import * as work from '../../work/agent.mjs';
import { hostStream } from '../host-stream.mjs';
import { TOPIC } from '../stream-names.mjs';

export async function runAgent(input) {
  const { text } = await generateText(createCallOptions(temporalProvider, input));
  return text;
}

export function runStreamingAgent(input) {
  const provider = new TemporalProvider({ languageModel: { streamingTopic: TOPIC } });
  return hostStream(() => streamText(createCallOptions(provider, input)).text);
}

function createCallOptions(provider, { message, quick }) {
  // The provider has no option for local activities, so `quick` applies to the tools only.
  const activities = (quick ? proxyLocalActivities : proxyActivities)({ startToCloseTimeout: '1 minute' });
  const inputSchema = work.createToolSchema(z);
  const createTool = (name) =>
    tool({ description: work.TOOL_DESCRIPTION, inputSchema, execute: (input) => activities[name](input) });
  return {
    model: provider.languageModel(work.MODEL),
    instructions: work.INSTRUCTIONS,
    prompt: message,
    tools: Object.fromEntries(work.TOOL_NAMES.map((name) => [name, createTool(name)])),
    stopWhen: stepCountIs(work.MAX_STEPS),
  };
}
