// An application's own workflows. They take Perdure from the built package, as a user's would.
import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import { runAgent } from 'perdure/workflows';

export const ask = (agent, message, options) => runAgent(agent, message, options);

/** Ends at a signal, while its agent is still at work. */
export async function leave(agent, message, options) {
  let leaving = false;
  setHandler(defineSignal('leave'), () => void (leaving = true));
  await Promise.race([runAgent(agent, message, options), condition(() => leaving)]);
}
