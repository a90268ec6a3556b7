import { Agent, tool } from '@openai/agents-core';
import { activityAsTool, TemporalOpenAIRunner } from '@temporalio/openai-agents/workflow';
import { proxyLocalActivities } from '@temporalio/workflow';
import * as work from '../../work/agent.mjs';
import { hostStream } from '../host-stream.mjs';

const localActivities = proxyLocalActivities({ startToCloseTimeout: '1 minute' });

export async function runAgent(input) {
  return (await run(input)).finalOutput;
}

export function runStreamingAgent(input) {
  return hostStream(async () => {
    const result = await run(input, { stream: true });
    for await (const event of result) void event;
    return result.finalOutput;
  });
}

function run({ message, quick }, options) {
  const tools = work.TOOL_NAMES.map((name) => {
    const definition = { name, description: work.TOOL_DESCRIPTION, parameters: work.TOOL_PARAMETERS };
    // activityAsTool has no local form.
    return quick
      ? tool({ ...definition, execute: (input) => localActivities[name](input) })
      : activityAsTool(definition);
  });
  const agent = new Agent({ name: work.AGENT, instructions: work.INSTRUCTIONS, model: work.MODEL, tools });
  // The sandbox cannot see OPENAI_AGENTS_DISABLE_TRACING, and no other side traces.
  const runConfig = { tracingDisabled: true };
  return new TemporalOpenAIRunner().run(agent, message, { maxTurns: work.MAX_STEPS, runConfig, ...options });
}
