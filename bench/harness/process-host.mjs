// The child's end of `startProcess`.
import { createBirpc } from '../libraries/index.mjs';
import { startProfiler } from './profiler.mjs';

let stopProfiler;
const methods = {
  async start(settings) {
    const { start } = await import(`../${process.argv[2]}`);
    const { info, ...moduleMethods } = (await start(settings)) ?? {};
    Object.assign(methods, moduleMethods);
    return info;
  },
  /** For all threads, native ones included. */
  getUsage() {
    const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
    return {
      cpuMs: (userCPUTime + systemCPUTime) / 1_000,
      peakMb: (maxRSS * 1_024) / 1e6,
      residentMb: process.memoryUsage.rss() / 1e6,
    };
  },
  async startProfile() {
    stopProfiler = await startProfiler();
  },
  stopProfile: (filePrefix) => stopProfiler(filePrefix),
};

createBirpc(methods, {
  post: (message) => process.send(message),
  on: (receive) => process.on('message', receive),
});
// The SDK's worker would otherwise take a signal as the start of a slow shutdown.
for (const event of ['disconnect', 'SIGINT']) process.on(event, () => process.kill(process.pid, 'SIGKILL'));
