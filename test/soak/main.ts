import { Command } from 'commander';
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { connect } from 'perdure/client';
import { startBackend } from '../chaos/backend';
import { startServer } from '../chaos/cluster';
import { createProgressLogger, runAndReport, parsePositiveInteger, type RunReport } from '../chaos/command';
import { startMockServer } from '../support/mock-provider';
import { BATCHES, analyzeMemory, findLeakedHandles } from './leaks';
import { startProbed } from './probed-command';
import { script, runConversation } from './workload';

/** Enough that none of them meets the gateway's limit on requests. */
const USERS = 100;
/** Idle connections close after 5 s, and lists lag. */
const SETTLE_TIMEOUT_SECONDS = 30;

const { conversations, callers } = new Command('npm run soak --')
  .option('--conversations <n>', 'how many in all', parsePositiveInteger, 10_000)
  .option('--callers <n>', 'how many at a time', parsePositiveInteger, 30)
  .parse()
  .opts();

/** Polls `findViolations` until it returns none or the timeout elapses, and returns its last result. */
async function pollUntilEmpty(findViolations: () => Promise<string[]>) {
  for (let seconds = 0; seconds < SETTLE_TIMEOUT_SECONDS && (await findViolations()).length > 0; seconds++)
    await delay(1_000);
  return findViolations();
}

async function runSoak(directory: string): Promise<RunReport> {
  const server = await startServer(directory);
  const provider = await startMockServer((seen) => ((provider.requests.length = 0), script(seen)));
  const backend = await startBackend();
  const keys = Array.from({ length: USERS }, (_, user) => ({
    key: randomUUID(),
    tenant: `tenant-${user % 10}`,
    user: `user-${user}`,
    rights: ['chat', 'operate'],
  }));
  const env = {
    TEMPORAL_ADDRESS: server.address,
    PERDURE_API_KEYS: JSON.stringify(keys),
    CHAOS_PROVIDER: provider.url,
    CHAOS_BACKEND: backend.url,
  };
  const commands = {
    Worker: await startProbed(['worker', path.join(__dirname, '../chaos/agents.js')], directory, env),
    Gateway: await startProbed(['serve', '--port', '0', '--agent', 'clerk', 'lead'], directory, env),
  };
  const url = commands.Gateway.readyLine.split(' ').at(-1);
  const watched = await Promise.all(
    Object.entries(commands).map(async ([name, { sample }]) => ({
      name,
      sample,
      idle: await sample(),
      samples: [],
    })),
  );

  const failures: string[] = [];
  const progress = createProgressLogger(conversations);
  const startedAt = Date.now();
  let [begun, finished] = [0, 0];
  for (let batch = 1; batch <= BATCHES; batch++) {
    const caller = async () => {
      while (begun < (conversations * batch) / BATCHES) {
        await runConversation(url, keys[begun % USERS].key, begun++).catch((error) =>
          failures.push(error.message),
        );
        progress(++finished);
      }
    };
    await Promise.all(Array.from({ length: callers }, caller));
    for (const { sample, samples } of watched) samples.push(await sample());
  }
  const seconds = Math.round((Date.now() - startedAt) / 1_000);

  const report: RunReport = {
    statistics: { Conversations: `${finished}, ${callers} at a time, in ${seconds} s` },
    violations: { 'Every conversation ends as it should': [...failures, ...provider.refusals] },
  };
  // Close these first: the worker keeps idle keep-alive connections to them.
  backend.close();
  await provider.close();
  for (const { name, sample, idle, samples } of watched) {
    const { statistics, growth } = analyzeMemory(name, samples);
    Object.assign(report.statistics, statistics);
    report.violations[`${name} memory is flat`] = growth;
    report.violations[`${name} has no handle left open`] = await pollUntilEmpty(async () =>
      findLeakedHandles(idle, await sample()),
    );
    report.statistics[`${name} descriptors`] =
      `${idle.descriptors} before, ${(await sample()).descriptors} after`;
  }
  const client = await connect({ address: server.address });
  report.violations['No workflow is left running'] = await pollUntilEmpty(async () => {
    const running = client.temporal.workflow.list({ query: "ExecutionStatus = 'Running'" });
    const ids = [];
    for await (const { workflowId } of running) ids.push(workflowId);
    return ids;
  });
  report.statistics.Workflows = String((await client.temporal.workflow.count()).count);

  await Promise.all([client.close(), commands.Worker.stop(), commands.Gateway.stop()]);
  await server.stop();
  return report;
}

void runAndReport(runSoak);
