import { isObject } from './json';

/** A JSON number that a JavaScript number cannot hold. `JSON.stringify` writes `rawJSON` verbatim. */
export interface RawJson {
  readonly rawJSON: string;
}

const sourceTextJson = JSON as unknown as {
  parse(
    text: string,
    reviver: (key: string, value: unknown, context: { source: string }) => unknown,
  ): unknown;
  rawJSON(text: string): RawJson;
  isRawJSON(value: unknown): boolean;
};

/** A number with at most 15 digits and a two-digit exponent always survives parsing. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;

export function isRawJson(value: unknown): value is RawJson {
  return isObject(value) && sourceTextJson.isRawJSON(value);
}

/** A quick test. If it is false, `JSON.parse(text)` rounds no number. */
export function mayHaveInexactNumber(text: string): boolean {
  return LONG_NUMBER.test(text);
}

/** `JSON.parse`, but a number whose digits would change becomes `mapInexact` of its source text. */
export function parseExactJson(
  text: string,
  mapInexact: (source: string) => unknown = (source) => sourceTextJson.rawJSON(source),
): unknown {
  if (!mayHaveInexactNumber(text)) return JSON.parse(text);
  return sourceTextJson.parse(text, (_key, value, { source }) =>
    typeof value === 'number' && !isExact(source, value) ? mapInexact(source) : value,
  );
}

function isExact(source: string, value: number): boolean {
  const printed = String(value);
  return printed === source || (Number.isFinite(value) && getSignificand(source) === getSignificand(printed));
}

/** Parsing cannot move the decimal point without changing these digits too. */
function getSignificand(number: string): string {
  const digits = number.replace(/[eE].*|[-.]/g, '');
  const start = digits.search(/[1-9]/);
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return start < 0 ? '' : digits.slice(start, end);
}
