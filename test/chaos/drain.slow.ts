import { once } from 'node:events';
import { createServer } from 'node:http';
import path from 'node:path';
import { createCommandShell } from '../support/command';
import {
  afterTest,
  call,
  createDeferred,
  delay,
  getErrorTypes,
  createTaskQueue,
  startMockProvider,
  waitUntil,
} from '../support/harness';

const shell = createCommandShell();

/** `bank` answers the tools' requests, which are listed in `asked`. */
async function setUpDeployment(script, bank) {
  const provider = await startMockProvider(script);
  const requestedUrls = [];
  const server = createServer(async ({ url }, response) => {
    requestedUrls.push(url);
    await bank(url);
    response.end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => void server.close().closeAllConnections());
  const { client, taskQueue } = await createTaskQueue();
  const env = {
    PERDURE_TASK_QUEUE: taskQueue,
    PROVIDER_URL: provider.url,
    BANK_URL: `http://127.0.0.1:${server.address().port}`,
  };
  const startWorker = async () => {
    const worker = shell.perdure(['worker', path.join(__dirname, 'drain-agents.js')], env);
    afterTest(() => worker.stop('SIGKILL'));
    await worker.waitFor(/Worker ready/);
    return worker;
  };
  return { client, provider, requestedUrls, startWorker };
}

const reportErrorTypes = (seen) => ({ text: getErrorTypes(seen.results).join() || 'no calls' });

test('SIGTERM waits for a running write, and moves model calls and reads at no cost in attempts', async () => {
  const paid = createDeferred();
  let draining = false;
  const { client, provider, requestedUrls, startWorker } = await setUpDeployment(
    (seen) => {
      const [task] = seen.userTexts;
      if (task === 'think') return draining ? reportErrorTypes(seen) : { text: 'Half', fault: 'stall' };
      return seen.step === 0 ? { calls: [call(task, { op: '1' })] } : reportErrorTypes(seen);
    },
    (url) => (url === '/look/1' && draining ? undefined : paid.promise),
  );
  const oldWorker = await startWorker();
  const [pay, look, think] = await Promise.all(
    ['pay', 'look', 'think'].map((task) => client.start('agent', task)),
  );
  await waitUntil(() => requestedUrls.length === 2 && provider.requests.length === 3);

  draining = true;
  const ended = oldWorker.stop('SIGTERM');
  // A write without heartbeats would time out after 5 s.
  const pastEveryDeadline = delay(11_000);
  await startWorker();
  expect(await think.result()).toMatchObject({ status: 'completed', text: 'no calls' });
  expect(await look.result()).toMatchObject({ status: 'completed', text: 'ok' });
  await pastEveryDeadline;
  expect(oldWorker.child.exitCode).toBeNull();

  paid.resolve();
  expect(await ended).toMatchObject({ code: 0 });
  expect(await pay.result()).toMatchObject({ status: 'completed', text: 'ok' });
  expect(requestedUrls.sort()).toEqual(['/look/1', '/look/1', '/pay/1']);
}, 120_000);

test('a rolling deploy under load fails no turn and leaves no outcome unknown', async () => {
  const { client, requestedUrls, startWorker } = await setUpDeployment(
    (seen) => {
      const calls = ['a', 'b'].map((part) => call('pay', { op: `${seen.userTexts[0]}-${seen.step}${part}` }));
      return seen.step < 2 ? { text: ['One ', 'moment.'], chunkDelayMs: 20, calls } : reportErrorTypes(seen);
    },
    () => delay(50),
  );
  const workers = await Promise.all([startWorker(), startWorker()]);
  const results = [];
  let [deploying, started] = [true, 0];
  const callers = Array.from({ length: 8 }, async () => {
    while (deploying && started < 2_000) results.push(await client.run('agent', `order${started++}`));
  });
  try {
    for (let replaced = 0; replaced < 3; replaced++) {
      workers.push(await startWorker());
      expect(await workers.shift().stop('SIGTERM')).toMatchObject({ code: 0 });
    }
  } finally {
    deploying = false;
    await Promise.all(callers);
  }

  expect(results.filter(({ status, text }) => status !== 'completed' || text !== 'ok,ok,ok,ok')).toEqual([]);
  expect(requestedUrls).toHaveLength(4 * started);
  expect(new Set(requestedUrls).size).toBe(requestedUrls.length);
}, 180_000);
