import { call, tool } from '../support/harness';

export const write = (name, run, options) => tool(name, run, { effect: 'write', ...options });

/** A write that records its effect, and then loses the response. */
export function createLostWrite(options) {
  const effects = [];
  const refund = write(
    'refund',
    (input) => {
      effects.push(input);
      throw new Error('socket hang up');
    },
    options,
  );
  return { effects, refund };
}

/** Calls `refund` in each of a turn's first `stepCount` steps, whatever the results, and then reports them. */
export const repeatRefund =
  (stepCount = 1) =>
  (seen) =>
    seen.step < stepCount
      ? { calls: [call('refund', { orderId: '1' })] }
      : { text: JSON.stringify(seen.results.slice(-stepCount)) };

export const getResults = ({ text }) => JSON.parse(text);
export const runTurn = async (chat, message, options) => (await chat.send(message, options)).result();
