// Each workload returns figures named in figures.mjs.
import { runRepeatedly } from '../harness/timing.mjs';
import { median, quantile } from '../libraries/index.mjs';
import { LONG, PLAIN, SHORT } from '../work/script.mjs';

const SHORT_STREAM = { ...PLAIN, tokens: 100, tokenMs: 5 };
const EIGHT_SECOND_STREAM = { ...PLAIN, tokens: 320, tokenMs: 25 };
const SLOW_MODEL_MS = 3_000;

/** These read the server's action counter. */
export const METERED_WORKLOADS = {
  async actions({ driver, countActions }) {
    return { shortActions: await measureActions(countActions, () => driver.run(SHORT, 1, 1)) };
  },

  async 'slow-actions'({ driver, countActions }) {
    const shape = { ...SHORT, modelMs: SLOW_MODEL_MS };
    return { slowActions: await measureActions(countActions, () => driver.run(shape, 1, 1)) };
  },

  async 'stream-actions'({ driver, countActions, ...trial }) {
    if (!canStream(trial)) return {};
    return {
      streamActions: await measureActions(countActions, () => driver.runStreamed(EIGHT_SECOND_STREAM)),
    };
  },

  async airline({ driver, worker, countActions, side, options: { airlineCount, concurrency } }) {
    if (side !== 'perdure') return {};
    const [actionsBefore, before] = [await countActions(), await worker.getUsage()];
    const { turnCount, ms } = await driver.replayRecording(airlineCount, concurrency);
    const [after, actionsAfter] = [await worker.getUsage(), await countActions()];
    return {
      airlineTurnsPerSecond: turnCount / (ms / 1_000),
      airlineCpuMs: (after.cpuMs - before.cpuMs) / turnCount,
      airlineActions: (actionsAfter - actionsBefore) / turnCount,
    };
  },
};

/** In execution order. */
export const WORKLOADS = {
  async latency({ driver, options }) {
    const { conversations } = await driver.run(SHORT, options.latencyCount, 1);
    return { shortMs: getMedianMs(conversations) };
  },

  async throughput({ driver, worker, options: { throughputCount, concurrency } }) {
    const before = await worker.getUsage();
    const { ms } = await driver.run(SHORT, throughputCount, concurrency);
    const after = await worker.getUsage();
    return {
      perSecond: throughputCount / (ms / 1_000),
      cpuMs: (after.cpuMs - before.cpuMs) / throughputCount,
      // Read here, so that it does not depend on which later workloads were chosen.
      peakMb: after.peakMb,
    };
  },

  async long({ driver, options }) {
    const { conversations } = await driver.run({ ...LONG, rounds: options.longSteps }, options.longCount, 1);
    const { kb } = await driver.measureHistory(conversations[0].id);
    return { longMs: getMedianMs(conversations), longKb: kb };
  },

  async realistic({ driver, options: { modelMs, toolMs } }) {
    const { conversations } = await driver.run({ ...SHORT, modelMs, toolMs }, 1, 1);
    return { realisticMs: getMedianMs(conversations) };
  },

  async stream({ driver, options: { streamCount, modelMs }, ...trial }) {
    if (!canStream(trial)) return {};
    // The first streamed turn loads code that the warm-up did not reach.
    await driver.runStreamed(SHORT_STREAM);
    const immediate = await runRepeatedly(streamCount, () => driver.runStreamed(SHORT_STREAM));
    // A polling reader may back off during the delay. The delays differ, to sample every phase of its interval.
    const delayed = await runRepeatedly(streamCount, (index) =>
      driver.runStreamed({
        ...SHORT_STREAM,
        tokens: 10,
        modelMs: modelMs + Math.round((100 * index) / streamCount),
      }),
    );
    const unstreamed = await driver.runUnstreamed(SHORT_STREAM);
    return {
      firstTokenMs: median(immediate.map(({ lagsMs }) => lagsMs[0])),
      lateFirstTokenMs: median(delayed.map(({ lagsMs }) => lagsMs[0])),
      sendToTokenMs: median(immediate.map(({ fromSendMs }) => fromSendMs)),
      tokenLagMs: median(immediate.flatMap(({ lagsMs }) => lagsMs)),
      streamedEvents: (await driver.measureHistory(immediate[0].id)).events,
      unstreamedEvents: (await driver.measureHistory(unstreamed.id)).events,
    };
  },

  ...METERED_WORKLOADS,

  async 'concurrent-streams'({ driver, options: { concurrentStreams }, ...trial }) {
    if (!canStream(trial)) return {};
    const measureLags = () => driver.measureTokenLags(EIGHT_SECOND_STREAM);
    const lagsMs = await runRepeatedly(concurrentStreams, measureLags, concurrentStreams);
    return { concurrentLagMs: quantile(lagsMs.flat(), 0.95) };
  },
};

/** The floor has no streaming, and the OpenAI Agents integration cannot stream from a local activity. */
function canStream({ side, variant }) {
  return side !== 'floor' && !(side === 'openai-agents' && variant === 'quick');
}

async function measureActions(countActions, action) {
  const before = await countActions();
  await action();
  return (await countActions()) - before;
}

function getMedianMs(conversations) {
  return median(conversations.map(({ ms }) => ms));
}
