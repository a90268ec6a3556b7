// The module hooks `onTurnEnd` and `onClose`, and the workflows that deliver their events.
import type { FailedHook } from './approvals';
import { PerdureError } from './errors';
import type { JsonObject } from './json';
import type { Owner } from './owner';
import type { TurnResult } from './turn-result';

export const HOOK_WORKFLOW = 'conversationHook';
/** A type of its own, so that the inbox's query skips running deliveries without a search attribute. */
export const FAILED_HOOK_WORKFLOW = 'conversationFailedHook';
/** The memo key under which a failed hook workflow stores its `FailedHookRecord`. */
export const FAILED_HOOK_MEMO = 'perdureFailedHook';

/** For one attempt. */
export const DELIVERY_TIMEOUT_MS = 300_000;

export const HOOK_NAMES = ['onTurnEnd', 'onClose'] as const;
export type HookName = (typeof HOOK_NAMES)[number];

export interface CloseEvent<Context = JsonObject> {
  /** The same in every attempt to deliver this event. Use it for deduplication. */
  id: string;
  conversationId: string;
  /** The agent that the conversation was started with. */
  agent: string;
  /** As it was given at the start, and not parsed by the agent's schema. */
  context: Context;
  /** When the event occurred, in ISO 8601. */
  at: string;
}

export interface TurnEndEvent<Context = JsonObject> extends CloseEvent<Context> {
  turnId: string;
  result: TurnResult;
}

/** Declared as methods, so that a hook can narrow the type of `context`. */
export interface LifecycleHooks {
  /** Called at least once for each turn that has ended, whatever its status. */
  onTurnEnd?(this: void, event: TurnEndEvent): unknown;
  /** Called at least once for each conversation that has closed. */
  onClose?(this: void, event: CloseEvent): unknown;
}

/** The hooks of the worker that prepared the agent last. */
export interface HookSettings {
  names: HookName[];
  delivery: DeliverySettings;
}

export interface DeliverySettings {
  /** The sum of the waits between a delivery's attempts. */
  retryMs: number;
  notifies?: true;
  searchable?: true;
}

export interface HookData {
  context: JsonObject;
  result?: TurnResult;
}

/** Where a conversation has the `HookData` that is too large for a workflow start. */
export interface HookDataSource {
  runId: string;
  /** The index of the `turn-end` entry. */
  logIndex?: number;
}

export interface HookCall extends Omit<CloseEvent, 'context'> {
  hook: HookName;
  turnId?: string;
}

/** The input of a hook workflow. Stored in history: add only optional fields. */
export interface HookDelivery extends DeliverySettings {
  call: HookCall;
  owner: Owner;
  data: HookData | HookDataSource;
}

export interface FailedHookRecord extends FailedHook, Owner {
  conversationId: string;
  agent: string;
}

export function createFailedHookNotFoundError(id: string): PerdureError {
  return new PerdureError(
    'not_found',
    `This conversation has no failed hook "${id}". It may be retried or dismissed already. List the inbox for the current ids.`,
  );
}
