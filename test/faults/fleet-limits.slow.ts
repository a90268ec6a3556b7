import { CapacityLimiters } from '../../src/activities/model/limits/capacity-limiter';
import { RedisConnection } from '../../src/streaming/redis-connection';
import { getStatusAndCode, refundScript, setUpGateway } from '../gateway/support';
import { afterTest, createTaskQueue, delay, setUp, waitUntil } from '../support/harness';
import { startValkey } from '../support/valkey';

async function startRedis() {
  const valkey = await startValkey();
  afterTest(valkey.kill);
  return valkey;
}

/** The limiters of one worker. */
async function createLimiters(url, limits) {
  const redis = new RedisConnection(url);
  const controller = new AbortController();
  afterTest(() => (controller.abort(), redis.close()));
  await waitUntil(() => redis.isAvailable);
  const limiters = new CapacityLimiters(redis);
  const acquire = (request = {}) =>
    limiters.acquire('model', limits, { priority: 3, tokens: 1, ...request }, controller.signal);
  return { redis, acquire };
}

const isPending = (promise) => Promise.race([promise.then(() => false), delay(1_200, true)]);

test("two workers share a model's concurrency, and each keeps to it alone once Redis is lost", async () => {
  const valkey = await startRedis();
  let [runningCount, peakCount] = [0, 0];
  const script = async () => {
    peakCount = Math.max(peakCount, ++runningCount);
    await delay(400);
    runningCount--;
    return { text: 'Hello.' };
  };
  const workerOptions = { redisUrl: valkey.url };
  const { client, work, agent } = await setUp(script, { modelOptions: { concurrency: 2 }, workerOptions });
  await work([agent], workerOptions);
  // Starting a worker can block this process for so long that Redis counts as lost until the next ping.
  await delay(2_000);
  const runAll = async () => {
    const results = await Promise.all(Array.from({ length: 14 }, () => client.run('agent', 'Hi')));
    expect(results.filter(({ status }) => status !== 'completed')).toEqual([]);
  };
  await runAll();
  expect(peakCount).toBe(2);
  await Promise.all([runAll(), waitUntil(() => runningCount > 0).then(valkey.kill)]);
  expect(peakCount).toBeLessThanOrEqual(4);
}, 120_000);

test("a lost worker's lease expires, and goes to the highest priority of any worker", async () => {
  const { url } = await startRedis();
  const [lost, batch, urgent] = await Promise.all(
    [1, 2, 3].map(() => createLimiters(url, { concurrency: 1 })),
  );
  await lost.acquire();
  lost.redis.close();
  const batchPermit = batch.acquire({ priority: 5 });
  expect(await isPending(batchPermit)).toBe(true);
  const urgentPermit = await urgent.acquire({ priority: 1 });
  expect(await isPending(batchPermit)).toBe(true);
  urgentPermit.release(0);
  (await batchPermit).release(0);
}, 60_000);

test('two workers share tokensPerMinute, until Redis stops answering', async () => {
  const valkey = await startRedis();
  const [first, second] = await Promise.all(
    [1, 2].map(() => createLimiters(valkey.url, { tokensPerMinute: 1_000 })),
  );
  const permit = await first.acquire({ tokens: 900 });
  const afterCorrection = second.acquire({ tokens: 400 });
  expect(await isPending(afterCorrection)).toBe(true);
  permit.release(500);
  (await afterCorrection).release(400);
  const afterLoss = second.acquire({ tokens: 400 });
  expect(await isPending(afterLoss)).toBe(true);
  valkey.suspend();
  (await afterLoss).release(400);
  expect(await isPending(second.acquire({ tokens: 400 }))).toBe(true);
}, 40_000);

test("two gateways share a user's limits, and each keeps its own count once Redis is lost", async () => {
  const valkey = await startRedis();
  const { serve, taskQueue, customer } = await setUpGateway(refundScript);
  await customer.send('chat', 'Hi');
  const { client } = await createTaskQueue({ taskQueue, redisUrl: valkey.url });
  await waitUntil(() => client.redis.isAvailable);
  const limits = { requestsPerMinute: 4, streamsPerUser: 1 };
  const [first, second] = [await serve({ client, limits }), await serve({ client, limits })];
  const stream = await first.customer.open('GET', '/v1/conversations/chat/events');
  expect(stream.status).toBe(200);
  expect(getStatusAndCode(await second.customer.get('/v1/conversations/chat/events'))).toEqual([
    429,
    'too_many_streams',
  ]);
  await stream.body.cancel();

  const getStatuses = (gateways) =>
    Array.fromAsync(
      gateways,
      async (gateway: typeof first) => (await gateway.customer.get('/v1/conversations/chat')).status,
    );
  expect(await getStatuses([first, second, first])).toEqual([200, 200, 429]);
  await valkey.kill();
  expect(await getStatuses([first, first])).toEqual([200, 429]);
}, 60_000);
