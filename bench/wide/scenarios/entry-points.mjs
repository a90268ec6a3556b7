import { randomUUID } from 'node:crypto';
import { runRepeatedly, measureMs } from '../../harness/timing.mjs';
import { median } from '../../libraries/index.mjs';
import { AGENT, TASK_QUEUE } from '../../work/agent.mjs';
import { createQuestion, SHORT } from '../../work/script.mjs';
import { runPerdureCommand } from '../command.mjs';
import { createHttpClient } from '../http-client.mjs';

export const description = 'the same short turn by each entry point';

export async function measure({ setUp }) {
  const { client, server, createChat, addGateway } = await setUp();
  const http = createHttpClient((await addGateway()).info.url);
  const entryPoints = {
    'Library, run': (message) => client.run(AGENT, message),
    'Library, first send': async (message) => (await createChat().send(message)).result(),
    'Raw Temporal': (message) =>
      client.temporal.workflow.execute('agentConversation', {
        workflowId: randomUUID(),
        taskQueue: TASK_QUEUE,
        args: [{ agent: AGENT, message }],
      }),
    HTTP: http.run,
    'Command line': async (message) =>
      JSON.parse(await runPerdureCommand(['run', AGENT, message, '--json'], server.address)),
  };
  const timeOne = (entryPoint) => {
    const { message, check } = createQuestion(SHORT);
    return measureMs(async () => check((await entryPoint(message)).text));
  };
  const entries = Object.entries(entryPoints);
  // Interleaved, since the worker is still getting faster.
  const rounds = await runRepeatedly(9, () =>
    runRepeatedly(entries.length, (index) => timeOne(entries[index][1])),
  );
  return Object.fromEntries(
    entries.map(([name], index) => [`${name}, ms`, median(rounds.map((times) => times[index]))]),
  );
}
