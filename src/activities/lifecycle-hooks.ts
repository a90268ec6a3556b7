import { DELIVERY_TIMEOUT_MS, HOOK_NAMES, type HookData, type HookSettings } from '../core/lifecycle-hooks';
import { getSafeMessage } from '../core/redaction';
import type { TaskInput } from '../core/tasks';
import { LogReader } from '../storage/log-reader';
import { createBlobStore } from './blob-store';
import type { TaskContext, WorkerServices } from './context';
import { createFailure } from './failures';
import { runHook } from './timeout';

const DEFAULT_RETRY_MS = 86_400_000;

/** Undefined for a worker without hooks, so that its histories have no such field. */
export function getHookSettings(services: WorkerServices): HookSettings | undefined {
  const { lifecycleHooks, hookRetryMs: retryMs = DEFAULT_RETRY_MS, notify, searchable } = services;
  const names = HOOK_NAMES.filter((name) => lifecycleHooks?.[name]);
  if (names.length === 0) return undefined;
  return { names, delivery: { retryMs, notifies: notify && true, searchable: searchable || undefined } };
}

export async function callLifecycleHook(
  { hook, id, conversationId, agent, context, at, turnId, result }: TaskInput<'hook'>,
  { lifecycleHooks, activity }: TaskContext,
): Promise<void> {
  const event = { id, conversationId, agent, context, at, ...(result && { turnId, result }) };
  const callHook = (): unknown => {
    const run = lifecycleHooks?.[hook];
    // Another worker may have it, as in a rolling deploy.
    if (!run) throw new Error(`The worker has no ${hook} hook. Deploy it, or dismiss this delivery.`);
    return run(event as never);
  };
  const attempt = runHook(`The ${hook} hook`, callHook, DELIVERY_TIMEOUT_MS).catch((error: unknown) => {
    // Retryable, whatever the error's class.
    throw createFailure({ type: 'hook_failed', message: getSafeMessage(error) });
  });
  await Promise.race([attempt, activity.cancelled]);
}

export async function readHookData(
  { conversationId, runId, logIndex }: TaskInput<'hookData'>,
  { activity }: TaskContext,
): Promise<HookData> {
  const reader = new LogReader(activity.client, createBlobStore(activity), conversationId, { runId });
  const context = await reader.query('context');
  const [entry] = logIndex === undefined ? [] : await reader.readEntries(logIndex, logIndex + 1);
  return { context, result: entry?.type === 'turn-end' ? entry.result : undefined };
}
