// A worker for the scenarios whose agent is not JSON-serializable.
import path from 'node:path';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { defineSubagent, defineTool, openai } from 'perdure';
import { startWorker } from 'perdure/worker';
import { z } from 'zod';
import { createBenchAgent } from '../sides/perdure/agent.mjs';
import { API_KEY, createToolSchema, MODEL, TASK_QUEUE, TOOL_DESCRIPTION } from '../work/agent.mjs';

/** `downUrl` is a model to ask first, and `mcpTools` replaces the tools. `budget`, `subagent` and `pendingCalls` add agents. */
export async function start({
  address,
  workerOptions,
  budget,
  downUrl,
  mcpTools,
  subagent,
  resultPaging,
  pendingCalls,
  ...options
}) {
  const agent = createBenchAgent(options);
  const agents = [agent];
  if (downUrl) {
    // Temporal would warn of every rejected call.
    Runtime.install({ logger: new DefaultLogger('ERROR') });
    agent.fallback = [agent.model];
    agent.model = openai(`${MODEL}-down`, { baseURL: downUrl, apiKey: API_KEY });
  }
  if (mcpTools) {
    const { mcpServer } = await import('perdure/mcp');
    const args = [path.join(import.meta.dirname, 'mcp-server.mjs'), String(mcpTools)];
    agent.tools = [mcpServer({ name: 'records', command: process.execPath, args, effect: 'read' })];
  }
  if (resultPaging) agent.resultPaging = true;
  const callbackTokens = {};
  if (pendingCalls) {
    const definition = {
      name: 'look_up',
      description: TOOL_DESCRIPTION,
      input: createToolSchema(z),
      effect: 'read',
    };
    const run = ({ key }, { callbackToken, defer }) => {
      callbackTokens[key] = callbackToken;
      return defer({ timeout: '1 day' });
    };
    agents.push(
      { ...agent, name: 'client-tools', tools: [defineTool({ ...definition, executor: 'client' })] },
      { ...agent, name: 'callbacks', tools: [defineTool({ ...definition, run })] },
    );
  }
  if (budget) agents.push({ ...agent, name: 'limited', budget });
  if (subagent) {
    const tools = [defineSubagent({ agent, description: 'Use to hand over a question.' })];
    agents.push({ ...agent, name: subagent, tools });
  }
  const worker = await startWorker({ address, taskQueue: TASK_QUEUE, agents, ...workerOptions });
  return { getCallbackTokens: () => callbackTokens, shutDown: () => worker.stop() };
}
