import { randomUUID } from 'node:crypto';
import { connect } from 'perdure/client';
import { startEmbeddedServer } from 'perdure/worker';
import { measureHistory } from '../harness/history.mjs';
import { startProcess } from '../harness/process.mjs';
import { runRepeatedly, measureMs } from '../harness/timing.mjs';
import { median } from '../libraries/index.mjs';
import { getText } from '../sides/perdure/client.mjs';
import { AGENT, TASK_QUEUE } from '../work/agent.mjs';
import { createQuestion, SHORT } from '../work/script.mjs';

/**
 * A fresh server, mock model, warm workers and client. `agent` goes to `createBenchAgent`, and
 * `workerModule` replaces the whole worker, for an agent that is not JSON-serializable.
 */
export async function setUpFixture(register, options) {
  const { agent, quick, encryptionKeys, workerCount = 1, warmup } = options;
  const workerOptions = { ...options.workerOptions, encryptionKeys };
  const { startServer = startEmbeddedServer, workerModule = 'sides/perdure/worker.mjs' } = options;
  const [server, model] = await Promise.all([
    register(startServer({ tuned: options.server === 'tuned' })),
    register(startProcess('work/mock-model.mjs')),
  ]);
  const { address } = server;
  const settings = { address, modelUrl: model.info.url, quick, workerOptions, ...agent };
  const addWorker = () => register(startProcess(workerModule, settings));
  const workers = await runRepeatedly(workerCount, addWorker);
  const client = await connect({ address, taskQueue: TASK_QUEUE, encryptionKeys });
  register({ stop: () => client.close() });

  /** A conversation of one turn. Like `send`, it checks the answer. */
  async function run(shape) {
    const id = randomUUID();
    const { message, check } = createQuestion(shape);
    return { id, ms: await measureMs(async () => check(getText(await client.run(AGENT, message, { id })))) };
  }

  /** One more turn of an open conversation. Returns its milliseconds. */
  function send(chat, shape, sendOptions) {
    const { message, check } = createQuestion(shape);
    return measureMs(async () => check(getText(await (await chat.send(message, sendOptions)).result())));
  }

  /** The usual figures for a scenario that only varies the turn's shape. */
  async function measureTurn(shape) {
    const turns = await runRepeatedly(7, () => run(shape));
    const { kb } = await measureHistory(client.temporal, turns[0].id);
    return { 'Turn, ms': median(turns.map(({ ms }) => ms)), 'History, KB': kb };
  }

  /** A new worker has no transcript cached, and has to replay the conversation. */
  async function readColdTranscript(id, expectedMessages) {
    for (const worker of workers.splice(0)) await worker.call.shutDown();
    workers.push(await addWorker());
    return measureMs(async () => {
      const { length } = await client.open(id).transcript();
      if (length !== expectedMessages) throw new Error(`Read ${length} messages, not ${expectedMessages}.`);
    });
  }

  await runRepeatedly(warmup, () => run(SHORT), 12);
  return {
    ...{ server, model, workers, client, addWorker, run, send, measureTurn, readColdTranscript },
    addGateway: () => register(startProcess('wide/gateway.mjs', { address })),
    createChat: () => client.conversation(AGENT, randomUUID()),
    measureHistory: (id) => measureHistory(client.temporal, id),
  };
}
