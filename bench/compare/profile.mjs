import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { formatNumber, printTable } from '../harness/output.mjs';
import { getTimeMs } from '../harness/timing.mjs';
import { pidtree, sum } from '../libraries/index.mjs';

const PROFILE_DIRECTORY = path.join(import.meta.dirname, '../results/profiles');
const MAX_ROW_COUNT = 12;
const MS_PER_TICK = 10;

/** Runs `measure` under V8's profiler, and prints where the CPU went. Reads /proc, so it needs Linux. */
export async function runWithProfiler(measure, { label, worker, driver, model }) {
  mkdirSync(PROFILE_DIRECTORY, { recursive: true });
  const others = { server: await findServer(), client: driver.pid, 'mock model': model.pid };
  await worker.call.startProfile();
  const [before, startedAt] = [readCpu(worker.pid, others), getTimeMs()];
  const figures = await measure();
  const [after, elapsed] = [readCpu(worker.pid, others), getTimeMs() - startedAt];
  const files = await worker.call.stopProfile(path.join(PROFILE_DIRECTORY, label));

  const spent = after.map(({ id, name, ms }) => [name, ms - (before.find((one) => one.id === id)?.ms ?? 0)]);
  printShares(`${label}: CPU during ${formatNumber(elapsed)} ms`, spent);
  for (const file of files) printShares(`Self time in ${path.relative('.', file)}`, readSelfTimes(file));
  return figures;
}

async function findServer() {
  const pids = await pidtree(process.pid);
  return pids.find((pid) => readStat(`/proc/${pid}`)?.name.startsWith('temporal'));
}

function readCpu(workerPid, others) {
  const threads = readdirSync(`/proc/${workerPid}/task`).flatMap((id) => {
    const stat = readStat(`/proc/${workerPid}/task/${id}`);
    return stat ? { id, ms: stat.ms, name: `worker: ${Number(id) === workerPid ? 'main' : stat.name}` } : [];
  });
  return [
    ...threads,
    ...Object.entries(others).map(([name, id]) => ({ ...readStat(`/proc/${id}`), id, name })),
  ];
}

function readStat(directory) {
  try {
    const [, name, rest] = /\((.*)\) (.*)/.exec(readFileSync(`${directory}/stat`, 'utf8'));
    const [user, system] = rest.split(' ').slice(11, 13).map(Number);
    return { name, ms: (user + system) * MS_PER_TICK };
  } catch (error) {
    // It ended after it was listed.
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return undefined;
    throw error;
  }
}

function readSelfTimes(file) {
  const { nodes, samples, timeDeltas } = JSON.parse(readFileSync(file, 'utf8'));
  const names = new Map(
    nodes.map(({ id, callFrame: { functionName, url, lineNumber } }) => {
      const location = url && ` ${url.replace(/.*(node_modules|dist)\//, '').slice(-50)}:${lineNumber + 1}`;
      return [id, (functionName || '(anonymous)') + location];
    }),
  );
  return samples
    .map((id, index) => [names.get(id), timeDeltas[index] / 1_000])
    .filter(([name]) => name !== '(idle)' && !name.includes('node:inspector'));
}

/** Adds up `[name, ms]` pairs by name, and prints the largest. */
function printShares(title, pairs) {
  const totals = new Map();
  for (const [name, ms] of pairs) totals.set(name, (totals.get(name) ?? 0) + ms);
  const all = sum([...totals.values()]);
  const rows = [...totals]
    .filter(([, ms]) => ms > 0)
    .sort(([, one], [, other]) => other - one)
    .slice(0, MAX_ROW_COUNT)
    .map(([name, ms]) => [name, formatNumber(ms), `${formatNumber((100 * ms) / all)}%`]);
  printTable(title, ['', 'ms', 'Share'], rows);
}
