import { createEmptyBudgetUsage, createInitialState } from '../../src/workflows/state';

export const NOW = Date.parse('2027-01-01T00:00:00Z');

export function createCall(policy = {}, fields = {}) {
  const plan = {
    effect: 'write',
    key: 'key-1',
    fingerprint: 'fingerprint',
    action: 'refund-1',
    timeoutMs: 30_000,
    retry: { maximumAttempts: 3 },
    ...policy,
  };
  return { id: 'call_1_0', tool: 'refund', arguments: '{}', order: 0, plan, ...fields };
}

/** The state of an open conversation in its first turn. */
export function createState(fields = {}, turnFields = {}) {
  const turn = { id: 'turn-1', joined: [], calls: [], ...createEmptyBudgetUsage(), ...turnFields };
  return { ...createInitialState({ agent: 'agent', keepOpen: true }), settings: {}, turn, ...fields };
}

export function createApproval(id = 'key-1', fields = {}) {
  const [requestedAt, expiresAt] = [NOW, NOW + 1_000].map((time) => new Date(time).toISOString());
  return { id, callId: 'call_1_0', tool: 'refund', requestedAt, expiresAt, ...fields };
}

export function deepFreeze(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

export const getErrorType = (result) => result?.error?.error_type;
