// Not `perdure worker`, which has no flag for an early rollover.
const { DefaultLogger, Runtime } = require('@temporalio/worker');
const { startWorker } = require('perdure/worker');

Runtime.install({ logger: new DefaultLogger('WARN') });
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

const { CHAOS_CACHED_WORKFLOWS: cacheSize } = process.env;
const temporal = cacheSize ? { maxCachedWorkflows: Number(cacheSize) } : undefined;

startWorker({ agents: require('./agents'), temporal, rolloverEvents: 60, outageProbeMs: 1_000 }).then(
  async (worker) => {
    process.send('ready');
    await worker.finished;
    process.exit();
  },
);
