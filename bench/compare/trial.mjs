import { startEmbeddedServer } from 'perdure/worker';
import { withCleanup } from '../harness/cleanup.mjs';
import { startMeteredServer } from '../harness/metered-server.mjs';
import { startProcess } from '../harness/process.mjs';
import { startValkey } from '../harness/valkey.mjs';
import { SHORT } from '../work/script.mjs';
import { runWithProfiler } from './profile.mjs';
import { SIDES } from './sides.mjs';
import { METERED_WORKLOADS, WORKLOADS } from './workloads.mjs';

/**
 * Runs the workloads of one side in one round, with a fresh server, worker and client, and returns the
 * side's versions. Each workload adds to `figures`, so a failure keeps the earlier ones.
 */
export function runTrial({ side, server, variant, round, workloads, options, figures }, { model, codePath }) {
  const { directory } = SIDES[side];
  const isMetered = workloads.some((name) => name in METERED_WORKLOADS);
  return withCleanup(async (register) => {
    const startServer = isMetered ? startMeteredServer : startEmbeddedServer;
    const { address, countActions } = await register(
      startServer({ tuned: server === 'tuned', dynamicConfig: options.serverConfig }),
    );
    const settings = {
      address,
      modelUrl: model.info.url,
      quick: variant === 'quick',
      // The empty string overrides PERDURE_REDIS_URL.
      redisUrl: variant === 'redis' ? (await register(startValkey())).url : '',
      hasAirlineAgent: workloads.includes('airline'),
    };
    const [worker, driver] = await Promise.all([
      register(
        startProcess(
          `${directory}/worker.mjs`,
          { ...settings, codePath, workerOptions: options.workerOptions },
          { execArgv: options.nodeFlags?.split(' ') },
        ),
      ),
      register(startProcess('compare/driver.mjs', { ...settings, directory })),
    ]);
    if (options.warmup > 0) await driver.call.run(SHORT, options.warmup, options.concurrency);

    const context = { driver: driver.call, worker: worker.call, countActions, side, variant, options };
    for (const [name, runWorkload] of Object.entries(WORKLOADS)) {
      if (!workloads.includes(name)) continue;
      const measure = () => runWorkload(context);
      const isProfiled = options.profile && !SIDES[side].peer;
      const label = [side, server, variant, name, round].join('-');
      Object.assign(
        figures,
        await (isProfiled ? runWithProfiler(measure, { label, worker, driver, model }) : measure()),
      );
    }
    return driver.info;
  });
}
