// A worker whose model retains no request. It answers each message with its memory usage.
const { defineAgent } = require('perdure');
const { scriptedModel } = require('perdure/testing');
const { startWorker } = require('perdure/worker');

const model = scriptedModel(() => {
  model.requests.length = 0;
  return 'Noted';
});
startWorker({ ...JSON.parse(process.argv[2]), agents: [defineAgent({ name: 'agent', model })] }).then(() =>
  process.send('ready'),
);
process.on('message', () => {
  gc();
  gc();
  process.send(process.memoryUsage());
});
process.on('disconnect', () => process.exit());
