// A user message carries a script, which tells the mock model what to do in that turn.
import { randomBytes } from 'node:crypto';

/** One model reply with no tool call. */
export const PLAIN = {
  rounds: 0,
  callsPerRound: 1,
  resultBytes: 200,
  contextBytes: 0,
  modelMs: 0,
  toolMs: 0,
};
export const SHORT = { ...PLAIN, rounds: 2, callsPerRound: 3 };
export const LONG = { ...PLAIN, rounds: 50, resultBytes: 5_000, contextBytes: 20_000 };

const FILLER = 'The order left the warehouse on time and the carrier has confirmed its delivery. ';

/** A message, and the check of its answer. */
export function createQuestion(shape) {
  const script = { id: randomBytes(4).toString('hex'), ...shape };
  const encoded = new URLSearchParams(script);
  return {
    message: `<script ${encoded}>${createContext(script)}`,
    check(answer) {
      const words = String(answer).replace(/@[\d.]+/g, '');
      if (words !== createAnswerTokens(script).join(''))
        throw new Error(`Wrong answer to ${encoded}: ${answer}`);
    },
  };
}

export function readScript(text) {
  const encoded = /<script ([^>]+)>/.exec(text)?.[1];
  if (!encoded) return undefined;
  const fields = [...new URLSearchParams(encoded)];
  return Object.fromEntries(fields.map(([name, value]) => [name, name === 'id' ? value : Number(value)]));
}

/** As tokens. The mock model gives it only if the context and every result reached it whole. */
export function createAnswerTokens({ id, tokens = 1 }) {
  return Array.from({ length: tokens }, (_, index) => `${id}-${index} `);
}

/** Appends the time at which the model wrote `token`. */
export function addTimestamp(token, time) {
  return `${token.trimEnd()}@${time} `;
}

export function parseTimestamps(text) {
  return [...text.matchAll(/@([\d.]+) /g)].map(([, time]) => Number(time));
}

export function createContext({ contextBytes }) {
  return ''.padEnd(contextBytes, FILLER);
}

export function createRecord(key, bytes) {
  return `[record ${key}] `.padEnd(bytes, FILLER);
}
