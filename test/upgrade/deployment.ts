import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { connect } from 'perdure/client';
import { ROOT } from '../support/command';
import { address } from '../support/harness';
import { startMockServer } from '../support/mock-provider';
import { getModelReply } from './scenarios';

/** A task queue with a worker process of the release, a client of each version and a mock provider. */
export async function startDeployment(releaseDirectory, { isGraceful, encryptionKeys, rolloverEvents }) {
  await using resources = new AsyncDisposableStack();
  const serverOptions = { address, taskQueue: `upgrade-${randomUUID()}`, encryptionKeys };
  const directory = mkdtempSync(path.join(tmpdir(), 'perdure-upgrade-'));
  resources.defer(() => rmSync(directory, { recursive: true }));
  const ledgerPath = path.join(directory, 'ledger.jsonl');
  writeFileSync(ledgerPath, '');

  let isUpgraded = false;
  const provider = await startMockServer((request) => getModelReply(request, { isUpgraded }));
  resources.defer(() => provider.close());

  const workerProcesses = [];
  resources.defer(() => Promise.all(workerProcesses.map(({ kill }) => kill())));
  async function spawnWorker(label, packageDirectory, temporal?) {
    const workerOptions = { ...serverOptions, rolloverEvents, temporal };
    const settings = { packageDirectory, label, ledgerPath, providerUrl: provider.url, workerOptions };
    const child = fork(path.join(__dirname, 'worker-process.js'), [JSON.stringify(settings)], {
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text));
    const exited = once(child, 'close');
    const kill = () => (child.kill('SIGKILL'), exited);
    workerProcesses.push({ kill });
    const isReady = await Promise.race([once(child, 'message').then(() => true), exited.then(() => false)]);
    if (!isReady) throw new Error(`The ${label} worker exited during startup:\n${stderr}`);
    return { child, exited, kill };
  }

  const releaseWorker = await spawnWorker('release', releaseDirectory);
  const { exports } = JSON.parse(readFileSync(path.join(releaseDirectory, 'package.json'), 'utf8'));
  const releaseSdk = jest.requireActual(path.join(releaseDirectory, exports['./client']));
  const clientOptions = { ...serverOptions, onWaiting: () => {} };
  const clients = {
    release: resources.adopt(await releaseSdk.connect(clientOptions), (client) => client.close()),
    current: resources.adopt(await connect(clientOptions), (client) => client.close()),
  };

  /**
   * Replaces the release's worker with today's. A graceful stop overlaps the two, as a rolling deploy does.
   * After a kill, `scheduleActivities` runs while the release executes workflow tasks and no activities.
   */
  async function upgrade(scheduleActivities) {
    if (isGraceful) {
      releaseWorker.child.send('stop');
    } else {
      const workflowWorker = await spawnWorker('release', releaseDirectory, {
        enableNonLocalActivities: false,
      });
      await releaseWorker.kill();
      await scheduleActivities();
      await workflowWorker.kill();
    }
    isUpgraded = true;
    await spawnWorker('current', ROOT);
    if (isGraceful) releaseWorker.child.send('unblock');
    await releaseWorker.exited;
  }

  const readLedger = () =>
    readFileSync(ledgerPath, 'utf8')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));

  const ownedResources = resources.move();
  return { clients, provider, readLedger, upgrade, stop: () => ownedResources.disposeAsync() };
}
