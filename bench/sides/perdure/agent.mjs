import { defineAgent, defineTool, openai } from 'perdure';
import { z } from 'zod';
import * as work from '../../work/agent.mjs';
import { lookUpRecord } from '../../work/tool.mjs';

/** `tool` and `model` hold further options for `defineTool` and `openai`. */
export function createBenchAgent({ modelUrl, quick, toolCount = work.TOOL_NAMES.length, tool, model }) {
  return defineAgent({
    name: work.AGENT,
    model: openai(work.MODEL, { baseURL: modelUrl, apiKey: work.API_KEY, ...model }),
    instructions: work.INSTRUCTIONS,
    maxIterations: work.MAX_STEPS,
    ...(quick && { quick }),
    tools: work.createToolNames(toolCount).map((name) =>
      defineTool({
        name,
        description: work.TOOL_DESCRIPTION,
        input: work.createToolSchema(z),
        effect: 'read',
        run: lookUpRecord,
        ...tool,
      }),
    ),
  });
}
