import { startWorker } from 'perdure/worker';
import { TASK_QUEUE } from '../../work/agent.mjs';
import { createBenchAgent } from './agent.mjs';
import { createAirlineAgent } from './airline-agent.mjs';

export async function start({ address, redisUrl, hasAirlineAgent, workerOptions, ...agentOptions }) {
  const agent = createBenchAgent(agentOptions);
  const agents = hasAirlineAgent ? [agent, createAirlineAgent(agent)] : [agent];
  const worker = await startWorker({ address, redisUrl, taskQueue: TASK_QUEUE, agents, ...workerOptions });
  return { getTranscriptReads: () => ({ ...worker.transcriptReads }), shutDown: () => worker.stop() };
}
