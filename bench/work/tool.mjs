import { setTimeout as delay } from 'node:timers/promises';
import { TOOL_NAMES } from './agent.mjs';
import { createRecord } from './script.mjs';

export async function lookUpRecord({ key, bytes, delayMs }) {
  if (delayMs > 0) await delay(delayMs);
  return createRecord(key, bytes);
}

export const toolActivities = Object.fromEntries(TOOL_NAMES.map((name) => [name, lookUpRecord]));
