import path from 'node:path';
import { bundlePeer } from '../shared.mjs';
import { createPlugin } from './plugin.mjs';

export function start(settings) {
  return bundlePeer(path.join(import.meta.dirname, 'workflows.mjs'), createPlugin(settings));
}
