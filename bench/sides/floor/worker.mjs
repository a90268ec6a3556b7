import { activityInfo } from '@temporalio/activity';
import { NativeConnection, Worker } from '@temporalio/worker';
import OpenAI from 'openai';
import * as work from '../../work/agent.mjs';
import { toolActivities } from '../../work/tool.mjs';

const tools = work.TOOL_NAMES.map((name) => ({
  type: 'function',
  name,
  description: work.TOOL_DESCRIPTION,
  parameters: work.TOOL_PARAMETERS,
}));

export async function start({ address, modelUrl, codePath }) {
  const openai = new OpenAI({ baseURL: modelUrl, apiKey: work.API_KEY, maxRetries: 0 });
  const transcripts = new Map();
  const append = ({ runId }, items) =>
    void transcripts.set(runId, [...(transcripts.get(runId) ?? []), ...items]);

  async function callModel() {
    const { runId } = activityInfo().workflowExecution;
    const input = transcripts.get(runId);
    const request = { model: work.MODEL, instructions: work.INSTRUCTIONS, tools, input };
    const { output, output_text: text } = await openai.responses.create(request);
    const calls = output
      .filter(({ type }) => type === 'function_call')
      .map((call) => ({ call_id: call.call_id, name: call.name, input: JSON.parse(call.arguments) }));
    if (calls.length > 0) input.push(...output);
    else transcripts.delete(runId);
    return { calls, text };
  }

  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    taskQueue: work.TASK_QUEUE,
    workflowBundle: { codePath },
    activities: { callModel, ...toolActivities },
    sinks: { transcript: { append: { fn: append } } },
  });
  void worker.run();
}
