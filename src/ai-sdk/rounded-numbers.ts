// Some vendors send tool arguments as an object, which the provider package parses and so rounds.
import { ModelError } from '../providers/contract';

const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;

/** Adds to `numbers` the JSON of each integer in `value` that may have been rounded. */
export function collectUnsafeIntegers(value: unknown, numbers: Set<string>): void {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) numbers.add(String(value));
  else if (typeof value === 'object' && value !== null)
    for (const child of Object.values(value)) collectUnsafeIntegers(child, numbers);
}

/** The message omits the number, so that no one copies its rounded digits. */
export function rejectRoundedNumbers(toolName: string, json: string, numbers: ReadonlySet<string>): void {
  if (numbers.size === 0 || !json.match(STRING_OR_NUMBER)?.some((token) => numbers.has(token))) return;
  throw new ModelError(
    'invalid_reply',
    `the provider package rounded a number of over 15 digits in the arguments of ${toolName}, so the call did not run. Declare that field as a string`,
  );
}
