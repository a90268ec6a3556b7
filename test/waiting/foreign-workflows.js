// Ordinary Temporal code that knows nothing of Perdure.
const { ApplicationFailure, CancellationScope, condition, proxyActivities } = require('@temporalio/workflow');

const { record } = proxyActivities({ startToCloseTimeout: '10 seconds' });

exports.placeOrder = async function placeOrder({ mode }) {
  // A cancellation during this activity would skip the compensation.
  await CancellationScope.nonCancellable(() => record('reserved'));
  if (mode === 'declined') throw ApplicationFailure.nonRetryable('The card was declined.', 'CardDeclined');
  if (mode === 'broken') throw ApplicationFailure.nonRetryable('The ledger is corrupt.', 'LedgerError');
  if (mode !== 'slow') return { order: 'O-1', margin: 0.3 };
  await condition(() => false).catch(() => CancellationScope.nonCancellable(() => record('released')));
  throw ApplicationFailure.nonRetryable('The order was cancelled and compensated.', 'Compensated');
};
