import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import path from 'node:path';
import { promisify } from 'node:util';
import { TASK_QUEUE } from '../work/agent.mjs';

const require = createRequire(import.meta.url);
const manifest = require.resolve('perdure/package.json');
const BIN = path.join(path.dirname(manifest), require(manifest).bin.perdure);

/** What `perdure <args>` prints. */
export async function runPerdureCommand(args, address) {
  const env = { ...process.env, TEMPORAL_ADDRESS: address, PERDURE_TASK_QUEUE: TASK_QUEUE };
  return (await promisify(execFile)(process.execPath, [BIN, ...args], { env, maxBuffer: Infinity })).stdout;
}
