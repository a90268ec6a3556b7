// Preloaded into a command under soak. Answers each message with what the process holds.
const { readdirSync } = require('node:fs');

process.on('message', () => {
  // Dead buffers are counted until the next collection. The last kind also gives back spare pages.
  globalThis.gc();
  globalThis.gc({ type: 'major', execution: 'sync', flavor: 'last-resort' });
  const { heapUsed, external, rss } = process.memoryUsage();
  process.send({
    heapMb: (heapUsed + external) / 1e6,
    residentMb: rss / 1e6,
    handles: process.getActiveResourcesInfo(),
    descriptors: readdirSync('/dev/fd').length,
  });
});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
