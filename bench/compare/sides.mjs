import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { startProcess } from '../harness/process.mjs';

const BUNDLES = path.join(import.meta.dirname, '../results/bundles');

/** Each directory has a `worker.mjs` and a `client.mjs`. Perdure brings its own workflow bundle. */
export const SIDES = {
  perdure: { directory: 'sides/perdure' },
  floor: { directory: 'sides/floor', needsBundle: true },
  'ai-sdk': { directory: 'peers/ai-sdk', needsBundle: true, peer: true },
  'openai-agents': { directory: 'peers/openai-agents', needsBundle: true, peer: true },
};

/** Bundles in a separate process, so that webpack counts towards no worker's memory. Returns the file. */
export async function buildBundle(side, modelUrl) {
  if (!SIDES[side].needsBundle) return undefined;
  const bundler = await startProcess(`${SIDES[side].directory}/bundle.mjs`, { modelUrl });
  await bundler.stop();
  await mkdir(BUNDLES, { recursive: true });
  const codePath = path.join(BUNDLES, `${side}.js`);
  await writeFile(codePath, bundler.info.code);
  return codePath;
}
