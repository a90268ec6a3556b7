// Validates the client's options objects. `core/validate` checks the values that are sent to the workflow.
import { PerdureError, type ErrorCode } from '../core/errors';
import { rejectUnknownKeys } from '../core/options';
import { CONVERSATION_STATES } from '../core/status';
import { quoteAll } from '../core/text';
import { TURN_STATUSES } from '../core/turn-result';

interface Rule {
  expected: string;
  accepts(value: unknown): boolean;
}

const createTypeRule = (type: string, expected: string): Rule => ({
  expected,
  accepts: (value) => typeof value === type,
});
const createEnumRule = (values: readonly string[]): Rule => ({
  expected: `one of ${quoteAll(values)}`,
  accepts: (value) => values.includes(value as string),
});
const createKeyRules = (...keys: string[]): Record<string, undefined> =>
  Object.fromEntries(keys.map((key) => [key, undefined]));

const text = createTypeRule('string', 'a string');
const flag = createTypeRule('boolean', 'true or false');
const signal: Rule = {
  expected: 'an AbortSignal',
  accepts: (value) => typeof (value as Partial<AbortSignal>).aborted === 'boolean',
};
const limit: Rule = {
  expected: 'an integer of 1 or more',
  accepts: (value) => value === Infinity || (Number.isInteger(value) && Number(value) >= 1),
};
const time: Rule = {
  expected: 'a Date or an ISO 8601 string, from 1970 on',
  accepts: (value: unknown) =>
    (typeof value === 'object' || /^\d{4}-\d\d-\d\d/.test(value as string)) &&
    new Date(value as string).getTime() >= 0,
};

const conversation = createKeyRules('context', 'history', 'priority');
const inbox = {
  agent: text,
  tenant: text,
  user: text,
  idPrefix: text,
  state: createEnumRule(CONVERSATION_STATES),
  lastTurnStatus: createEnumRule(TURN_STATUSES),
  lastTurnEndedSince: time,
  limit,
};
const list = {
  ...inbox,
  needsAttention: flag,
  startedSince: time,
  startedBefore: time,
  closedSince: time,
  closedBefore: time,
};
const run = { ...conversation, ...createKeyRules('id', 'stream', 'files') };

/** By method. A key with no rule has its value checked where it is used. */
const RULES = {
  connect: {
    ...createKeyRules('namespace', 'taskQueue', 'encryptionKeys', 'redisUrl'),
    address: text,
    blobUrl: text,
    profile: { expected: 'a string or false', accepts: (value) => value === false || text.accepts(value) },
    payloadCodecs: { expected: 'an array of payload codecs', accepts: Array.isArray },
    requireWorker: flag,
    onWaiting: createTypeRule('function', 'a function'),
  },
  run,
  start: run,
  extract: run,
  conversation,
  list,
  listPage: { ...list, cursor: undefined },
  inbox,
  listInboxPage: { ...inbox, cursor: undefined, fullArguments: flag },
  send: createKeyRules('requestId', 'whenBusy', 'stream', 'files', 'author', 'by', 'delay'),
  completeCall: createKeyRules('data', 'error', 'by', 'clientOnly'),
  completeCallback: createKeyRules('data', 'error'),
  fork: createKeyRules('id', 'beforeTurn'),
  rewind: createKeyRules('beforeTurn', 'by'),
  pause: createKeyRules('by'),
  resume: createKeyRules('by'),
  appendMessage: createKeyRules('text', 'author', 'by', 'requestId'),
  retry: createKeyRules('requestId', 'stream'),
  decide: createKeyRules('approved', 'by', 'roles', 'reason', 'arguments'),
  resolveOutcome: createKeyRules('status', 'data', 'by', 'reason'),
  retryHook: createKeyRules('by', 'reason'),
  dismiss: createKeyRules('by', 'reason'),
  events: { from: undefined, signal, wait: flag },
  result: { signal },
  export: { includeFiles: flag },
  getModelRequest: { step: undefined, cursor: text },
  readEventPage: { before: text },
  transcriptPage: { from: undefined },
} satisfies Record<string, Record<string, Rule | undefined>>;

export function checkOptions(
  method: keyof typeof RULES,
  options: unknown,
  code: ErrorCode = 'invalid_input',
): void {
  const rules: Record<string, Rule | undefined> = RULES[method];
  const subject = `options of ${method}()`;
  if (typeof options !== 'object' || options === null || Array.isArray(options))
    throw new PerdureError(
      code,
      `Invalid ${subject}: expected an object. Valid keys: ${quoteAll(Object.keys(rules))}.`,
    );
  rejectUnknownKeys(subject, options, Object.keys(rules), code);
  for (const [key, value] of Object.entries(options)) {
    const rule = rules[key];
    if (rule && value !== undefined && (value === null || !rule.accepts(value)))
      throw new PerdureError(code, `Invalid ${subject}: "${key}" must be ${rule.expected}.`);
  }
}
