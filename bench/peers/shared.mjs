// What both peers do alike. Each adds only its plugin and its workflows.
import { Client, Connection } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { WorkflowStreamClient } from '@temporalio/workflow-streams/client';
import { TASK_QUEUE } from '../work/agent.mjs';
import { toolActivities } from '../work/tool.mjs';
import { READER_DONE, TOPIC } from './stream-names.mjs';

export async function bundlePeer(workflowsPath, plugin) {
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    plugins: [plugin],
    logger: new DefaultLogger('ERROR'),
    // Otherwise this webpack adds a chunk loader, which fails in the workflow sandbox.
    webpackConfigHook: (config) => ({
      ...config,
      output: { ...config.output, publicPath: '', asyncChunks: false, chunkLoading: false },
    }),
  });
  return { info: { code } };
}

export async function startPeerWorker({ address, codePath }, plugin) {
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    taskQueue: TASK_QUEUE,
    workflowBundle: { codePath },
    activities: toolActivities,
    plugins: [plugin],
    // Perdure's default. The SDK's 100 would queue half of 200 concurrent streams.
    maxConcurrentActivityTaskExecutions: 1_000,
  });
  void worker.run();
}

/** `read(payload)` turns a published item into `{ text }`, `{ last: true }` or `{}`. */
export async function connectPeer({ address, quick }, { plugins, read }) {
  const temporal = new Client({ connection: await Connection.connect({ address }), plugins });
  const start = (type, workflowId, message) =>
    temporal.workflow.start(type, { workflowId, taskQueue: TASK_QUEUE, args: [{ message, quick }] });
  const run = async (id, message) => (await start('runAgent', id, message)).result();

  async function stream(id, message, onText) {
    const handle = await start('runStreamingAgent', id, message);
    for await (const { data } of WorkflowStreamClient.create(temporal, id).subscribe([TOPIC])) {
      const { text, last } = read(JSON.parse(Buffer.from(data.data).toString()));
      if (text) onText(text);
      if (last) break;
    }
    await handle.signal(READER_DONE);
    return handle.result();
  }
  return { temporal, run, chat: (id, message, onText) => (onText ? stream : run)(id, message, onText) };
}
