// The gateway's process.
import { connect } from 'perdure/client';
import { serveGateway } from 'perdure/gateway';
import { AGENT, TASK_QUEUE } from '../work/agent.mjs';

export async function start({ address }) {
  const client = await connect({ address, taskQueue: TASK_QUEUE, onWaiting: () => {} });
  // All requests come from one user, so the per-user limits are raised.
  const limits = { requestsPerMinute: 1_000_000, streamsPerUser: 1_000 };
  const { url } = await serveGateway({ client, agents: [AGENT], authenticate: 'none', port: 0, limits });
  return { info: { url } };
}
