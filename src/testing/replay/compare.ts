// Compares a recorded turn with its replay. Pure.
import { computeDigest } from '../../agents/digest';
import { parseModelJson } from '../../agents/values';
import { isObject } from '../../core/json';
import { isRawJson } from '../../core/exact-json';
import { truncateText } from '../../core/text';
import type { TurnResult } from '../../core/turn-result';
import type { ExportedCall } from '../../sdk/audit/export-format';

export interface TurnRecord extends TurnResult {
  calls: ExportedCall[];
}

export interface TurnComparison {
  id: string;
  /** The message that started the turn. */
  message: string;
  recorded: TurnRecord;
  replayed: TurnRecord;
}

export interface Difference {
  type:
    | 'missing_call'
    | 'unrecorded_call'
    | 'arguments'
    | 'call_order'
    | 'status'
    | 'output'
    | 'text'
    | 'assertion';
  /** Absent for an assertion. */
  turnId?: string;
  message: string;
}

const MAX_VALUE_CHARS = 300;

export function compareTurn(
  { id, recorded, replayed }: TurnComparison,
  { compareText, isTruncated }: { compareText?: boolean; isTruncated: boolean },
): Difference[] {
  const differences = compareCalls(recorded.calls, replayed.calls);
  const addChanges = (type: 'status' | 'output' | 'text', suffix = ''): void => {
    for (const change of listChanges(type, recorded[type], replayed[type]))
      differences.push({ type, message: change + suffix });
  };
  if (!isTruncated) {
    addChanges('status', replayed.error ? ` (${replayed.error.message})` : '');
    addChanges('output');
    if (compareText) addChanges('text');
  }
  return differences.map((difference) => ({ ...difference, turnId: id }));
}

/** The order of the calls within one reply is no difference, since they run concurrently. */
function compareCalls(recorded: ExportedCall[], replayed: ExportedCall[]): Difference[] {
  const differences: Difference[] = [];
  const unmatched = new Set(replayed);
  const matches = new Map<ExportedCall, ExportedCall>();
  const matchCalls = (getKey: (call: ExportedCall) => string): void => {
    const candidates = Map.groupBy(unmatched, getKey);
    for (const call of recorded) {
      const match = matches.has(call) ? undefined : candidates.get(getKey(call))?.shift();
      if (match && unmatched.delete(match)) matches.set(call, match);
    }
  };
  matchCalls((call) => computeDigest(call.name, parseArguments(call)));
  matchCalls((call) => call.name);
  for (const call of recorded) {
    const match = matches.get(call);
    if (!match)
      differences.push({ type: 'missing_call', message: `The replay did not call ${formatCall(call)}` });
    else
      for (const change of listChanges('arguments', parseArguments(call), parseArguments(match)))
        differences.push({ type: 'arguments', message: `${call.name} ${change}` });
  }
  for (const call of unmatched)
    differences.push({ type: 'unrecorded_call', message: `The recording has no call ${formatCall(call)}` });
  const pairs = [...matches].sort(([a, aMatch], [b, bMatch]) => a.step - b.step || aMatch.step - bMatch.step);
  if (pairs.some(([, match], index) => index > 0 && match.step < pairs[index - 1]![1].step)) {
    const [expected, actual] = [recorded, replayed].map((calls) => calls.map(({ name }) => name).join(', '));
    differences.push({ type: 'call_order', message: `call order: recorded ${expected}; replayed ${actual}` });
  }
  return differences;
}

/** One line for each innermost value that differs. */
function listChanges(path: string, recorded: unknown, replayed: unknown): string[] {
  if (Array.isArray(recorded) && Array.isArray(replayed) && recorded.length === replayed.length)
    return recorded.flatMap((item, index) => listChanges(`${path}[${index}]`, item, replayed[index]));
  if (isContainer(recorded) && isContainer(replayed))
    return Object.keys({ ...recorded, ...replayed }).flatMap((key) =>
      listChanges(`${path}.${key}`, recorded[key], replayed[key]),
    );
  const [expected, actual] = [recorded, replayed].map((value) => JSON.stringify(value) ?? 'nothing') as [
    string,
    string,
  ];
  if (expected === actual) return [];
  return [
    `${path}: recorded ${truncateText(expected, MAX_VALUE_CHARS)}, replayed ${truncateText(actual, MAX_VALUE_CHARS)}`,
  ];
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return isObject(value) && !isRawJson(value);
}

/** Arguments that are not JSON are compared as text. */
function parseArguments(call: ExportedCall): unknown {
  try {
    return parseModelJson(call.arguments.trim() || '{}');
  } catch {
    return call.arguments;
  }
}

function formatCall(call: ExportedCall): string {
  return `${call.name} ${truncateText(call.arguments, MAX_VALUE_CHARS)}`;
}
