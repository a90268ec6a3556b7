import { startPeerWorker } from '../shared.mjs';
import { createPlugin } from './plugin.mjs';

export function start(settings) {
  return startPeerWorker(settings, createPlugin(settings));
}
