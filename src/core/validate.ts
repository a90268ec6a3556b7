import { isSharedBudgetList } from './shared-budget';
import type { RewindInput } from './branching';
import { PerdureError } from './errors';
import { isObject, isUnreadable } from './json';
import { countJsonBytes, LIMITS } from './limits';
import { AUTHORS, MEDIA_TYPES } from './messages';
import type { Resolution } from './outcomes';
import { checkSize } from './size';
import { truncateText, quoteAll } from './text';
import { createToolFailure, mayHaveHadEffect } from './tool-result';
import {
  WHEN_BUSY,
  type AppendInput,
  type CompleteInput,
  type TakeoverInput,
  type DecideInput,
  type DismissInput,
  type ResolveInput,
  type RetryInput,
  type SendInput,
  type StartInput,
} from './wire';

// Shared by the client and the workflow, whose bundle does not include zod.
interface Field {
  expected: string;
  accepts(value: unknown): boolean;
  required?: true;
  maxBytes?: number;
}

const isNonBlank = (value: unknown): value is string => typeof value === 'string' && value.trim() !== '';
const isShortText = (value: unknown, length: number): value is string =>
  typeof value === 'string' && value.length <= length && isNonBlank(value);
const createTextField = (length: number): Field => ({
  expected: `text of 1 to ${length} characters`,
  accepts: (value) => isShortText(value, length),
});
const createEnumField = (values: readonly string[]): Field => ({
  expected: `one of ${quoteAll(values)}`,
  accepts: (value) => values.some((one) => one === value),
});
const MAX_DELAY_MS = 10 * 365 * 24 * 3_600_000;
const name = createTextField(256);
const flag: Field = { expected: 'true or false', accepts: (value) => typeof value === 'boolean' };
const message: Field = {
  expected: 'text that is not blank',
  accepts: isNonBlank,
  maxBytes: LIMITS.messageBytes,
};
const isOwnerName = (value: unknown): boolean =>
  value === undefined || value === null || typeof value === 'number' || name.accepts(value);

const isCount = (value: unknown): boolean => typeof value === 'number' && value >= 0;
const logIndex: Field = {
  expected: 'a whole number, 0 or more',
  accepts: (value) => Number.isInteger(value) && isCount(value),
};
const isNames = (value: unknown): boolean => Array.isArray(value) && value.every(isNonBlank);
const isFile = (file: unknown): boolean =>
  isObject(file) &&
  name.accepts(file.name) &&
  MEDIA_TYPES.some((type) => type === file.mediaType) &&
  isCount(file.bytes) &&
  isNames(file.parts);
const files: Field = {
  expected: "files that Perdure's client or gateway has stored",
  accepts: (value) => Array.isArray(value) && value.length <= LIMITS.files && value.every(isFile),
  maxBytes: 20_000,
};

const START: Record<keyof StartInput, Field> = {
  agent: { ...name, required: true },
  message,
  context: {
    expected: 'a JSON object, whose "tenant" and "user" (if any) are text of 1 to 256 characters',
    accepts: (value) => isObject(value) && isOwnerName(value.tenant) && isOwnerName(value.user),
    maxBytes: LIMITS.contextBytes,
  },
  history: { expected: 'an array of messages', accepts: Array.isArray, maxBytes: LIMITS.recordBytes },
  keepOpen: flag,
  stream: flag,
  extract: flag,
  files,
  parent: {
    expected: 'left out',
    maxBytes: LIMITS.startBytes,
    accepts: (value) =>
      isObject(value) &&
      isNonBlank(value.id) &&
      isCount(value.depth) &&
      isNames(value.blocked) &&
      isNames(value.turns ?? []) &&
      isNonBlank(value.rootId ?? value.id) &&
      isSharedBudgetList(value.sharedBudgets ?? []) &&
      isObject(value.allowance) &&
      Object.values(value.allowance).every(isCount),
  },
  fork: {
    expected:
      'an object with the "conversationId" of the source, and optionally the id of one of its turns as "beforeTurn"',
    accepts: (value) =>
      isObject(value) && isNonBlank(value.conversationId) && isNonBlank(value.beforeTurn ?? 'end'),
    maxBytes: 4_000,
  },
  retry: {
    expected: 'an object with the "runId" of the failed run, and a "requestId" for the new turn',
    accepts: (value) =>
      isObject(value) &&
      /^[\da-f-]{36}$/.test(String(value.runId)) &&
      isShortText(value.requestId, LIMITS.requestIdChars),
  },
};

const SEND: Record<keyof SendInput, Field> = {
  message: { ...message, required: true },
  files,
  requestId: createTextField(LIMITS.requestIdChars),
  whenBusy: createEnumField(WHEN_BUSY),
  author: createEnumField(AUTHORS),
  by: name,
  delayMs: {
    expected: 'a number of milliseconds, from 1 to 10 years',
    accepts: (value) => typeof value === 'number' && value >= 1 && value <= MAX_DELAY_MS,
  },
  stream: flag,
  agent: name,
  tenant: name,
  user: name,
};

const DECIDE: Record<keyof DecideInput, Field> = {
  id: { ...name, required: true },
  approved: { ...flag, required: true },
  by: { ...name, required: true },
  roles: {
    expected: 'an array of role names',
    accepts: isNames,
    maxBytes: 20_000,
  },
  reason: { expected: 'text', accepts: (value) => typeof value === 'string', maxBytes: 4_000 },
  arguments: {
    expected: 'a JSON object, or its text',
    accepts: (value) => isObject(value) || isNonBlank(value),
    maxBytes: LIMITS.heldBytes,
  },
};

const DISMISS: Record<keyof DismissInput, Field> = { id: DECIDE.id, by: name, reason: DECIDE.reason };

const RESOLVE: Record<string, Field> = {
  ...DISMISS,
  by: DECIDE.by,
  status: {
    expected: '"applied" or "not_applied"',
    accepts: (value) => value === 'applied' || value === 'not_applied',
    required: true,
  },
  data: { expected: 'JSON', accepts: () => true, maxBytes: LIMITS.resolutionBytes },
};

const COMPLETE: Record<keyof CompleteInput, Field> = {
  id: DECIDE.id,
  data: RESOLVE.data!,
  error: {
    expected: 'an object with a "type" of 1 to 64 characters and a "message" of 1 to 1,000',
    accepts: (value) => isObject(value) && isShortText(value.type, 64) && isShortText(value.message, 1_000),
  },
  by: name,
  clientOnly: flag,
};

const APPEND: Record<keyof AppendInput, Field> = {
  text: { ...message, required: true },
  author: { ...createEnumField(['staff', 'system']), required: true },
  by: name,
  requestId: SEND.requestId,
};

export function parseComplete(input: unknown): CompleteInput {
  const completion = parseFields<CompleteInput>('A completion', COMPLETE, input);
  // `data` may be null, which parsing drops.
  const hasData =
    completion.data !== undefined || (!completion.error && (input as CompleteInput).data === null);
  if (hasData === (completion.error !== undefined))
    throw createInputError('A completion needs either "data" or "error".');
  if (!completion.error) return { ...completion, data: completion.data ?? null };
  const { type, message } = completion.error;
  if (mayHaveHadEffect(createToolFailure(type, message)))
    throw createInputError(
      `The error type "${type}" is reserved for a call that may have had its effect, and "error" states that it had none. Use another type, or let the call expire.`,
    );
  return { ...completion, error: { type: type.toWellFormed(), message: message.toWellFormed() } };
}

export function parseAppend(input: unknown): AppendInput {
  return parseFields<AppendInput>('An appended message', APPEND, input);
}

export function parseTakeover(input: unknown): TakeoverInput {
  return parseFields<TakeoverInput>('A pause or a resume', { by: DECIDE.by }, input);
}

export function parseRewind(input: unknown): RewindInput {
  const beforeTurn = { ...SEND.requestId, required: true } as const;
  return parseFields<RewindInput>('A rewind', { beforeTurn, by: name }, input);
}

export function parseId(input: unknown): { id: string } {
  return parseFields('The input', { id: DECIDE.id }, input);
}

export function parseStart(input: unknown): StartInput {
  const start = parseFields<StartInput>('The start input', START, input);
  if (start.retry && (start.message !== undefined || start.keepOpen))
    throw createInputError('A start with "retry" takes neither "message" nor "keepOpen".');
  if (start.fork && (start.message ?? start.history ?? start.retry) !== undefined)
    throw createInputError('A start with "fork" takes no "message", "history" or "retry".');
  if (start.message === undefined && !start.keepOpen && !start.retry && !start.fork) {
    throw createInputError('The start input needs a "message", or "keepOpen": true to wait for one.');
  }
  checkSize('The start input', start, LIMITS.startBytes);
  return start;
}

export function parseSend(input: unknown): SendInput {
  const send = parseFields<SendInput>('A send', SEND, input);
  if (send.delayMs !== undefined && (send.whenBusy ?? 'queue') !== 'queue')
    throw createInputError('A delayed message is queued when it is due. Leave out "whenBusy".');
  return send;
}

export function parseDecide(input: unknown): DecideInput {
  const decision = parseFields<DecideInput>('A decision', DECIDE, input);
  if (decision.arguments !== undefined && !decision.approved)
    throw createInputError('"arguments" amends a call that is approved. Leave it out of a denial.');
  return decision;
}

export function parseDismiss(input: unknown): DismissInput {
  return parseFields<DismissInput>('A dismissal', DISMISS, input);
}

export function parseResolve(input: unknown): ResolveInput {
  const resolution = parseFields<ResolveInput>('A resolution', RESOLVE, input);
  if (resolution.status === 'not_applied' && 'data' in resolution)
    throw createInputError('"data" is the result of an applied call. Leave it out for "not_applied".');
  return resolution;
}

export function isResolution(input: unknown): input is Resolution {
  return (
    isObject(input) &&
    name.accepts(input.id) &&
    (RESOLVE.status!.accepts(input.status) || input.status === 'dismissed') &&
    typeof input.at === 'string' &&
    [input.by, input.reason].every((text) => typeof (text ?? '') === 'string')
  );
}

export function parseRetry(input: unknown): RetryInput {
  return parseFields<RetryInput>('A retry', { requestId: SEND.requestId, stream: flag }, input ?? {});
}

export function parseLogQuery(input: unknown): { from?: number; to?: number } {
  return parseFields('A log query', { from: logIndex, to: logIndex }, input ?? {});
}

export function parseLocate(input: unknown): { requestId: string } {
  return parseFields('A locate query', { requestId: { ...name, required: true } }, input);
}

export function checkConversationId(id: unknown): void {
  if (
    !isShortText(id, LIMITS.idBytes) ||
    countJsonBytes(id) - 2 > LIMITS.idBytes ||
    !id.isWellFormed() ||
    /\p{Cc}/u.test(id)
  ) {
    throw createInputError(
      `A conversation id must be text of 1 to ${LIMITS.idBytes} bytes, with no control characters.`,
    );
  }
}

function parseFields<Parsed>(subject: string, fields: Record<string, Field>, input: unknown): Parsed {
  const names = Object.keys(fields);
  if (isUnreadable(input))
    throw createInputError(
      `${subject} could not be read. Send valid JSON, in a payload of encoding json/plain.`,
    );
  if (!isObject(input) || ArrayBuffer.isView(input))
    throw createInputError(`${subject} must be a JSON object. Its fields are ${quoteAll(names)}.`);
  const unknownKey = Object.keys(input).find((key) => !names.includes(key));
  if (unknownKey !== undefined) {
    throw createInputError(
      `${subject} has no field "${truncateText(unknownKey, 80)}". Its fields are ${quoteAll(names)}.`,
    );
  }
  const parsed: Record<string, unknown> = {};
  for (const [key, field] of Object.entries(fields)) {
    // Callers in other languages write null for a field that they leave out.
    const value = input[key] ?? undefined;
    if (value === undefined && !field.required) continue;
    // The size check comes first, since `accepts` may copy a very large string.
    if (field.maxBytes && value !== undefined) checkSize(`"${key}"`, value, field.maxBytes);
    if (!field.accepts(value)) throw createInputError(`"${key}" must be ${field.expected}.`);
    parsed[key] = typeof value === 'string' ? value.toWellFormed() : value;
  }
  return parsed as Parsed;
}

function createInputError(problem: string): PerdureError {
  return new PerdureError('invalid_input', problem);
}
