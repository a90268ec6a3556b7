// The ordinary Temporal workflow behind the tool `fulfil`.
const workflow = require('@temporalio/workflow');

const { ApplicationFailure, CancellationScope, proxyActivities, sleep, workflowInfo } = workflow;
const { applyEffect } = proxyActivities({ startToCloseTimeout: '10s', retry: { maximumAttempts: 1 } });

/** A cancellation before the effect is a declared failure. One after the effect leaves the outcome unknown. */
exports.fulfilOrder = async function fulfilOrder({ op, ms, failures }) {
  const key = workflowInfo().workflowId.split('/').at(-1);
  await sleep(ms / 2 + 1).catch(() => {
    throw ApplicationFailure.nonRetryable('Cancelled before the effect.', 'ToolError');
  });
  const status = await CancellationScope.nonCancellable(() =>
    applyEffect({ tool: 'fulfil', op, key, failures }),
  );
  if (status === 'crash' || status === 'drop') throw ApplicationFailure.nonRetryable('The connection broke.');
  if (status !== 'applied') throw ApplicationFailure.nonRetryable('Not this one.', 'ToolError');
  if (ms >= 400) await sleep(ms / 2);
  return key;
};
