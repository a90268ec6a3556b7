import { z } from 'zod';
import { isPerdureError } from '../../core/errors';
import { Problem } from '../problem';
import { defineRoute, type Route } from '../route';

/** A workflow task holds at most 4 MB of payloads, and base64 adds a third. */
const BODY_BYTES = 8_000_000;

/** Temporal's remote codec protocol: payloads as protobuf's JSON. */
const payloadsSchema = z.object({
  payloads: z
    .array(z.object({ metadata: z.record(z.string(), z.base64()).nullish(), data: z.base64().nullish() }))
    .max(10_000)
    .default([]),
});

function mapValues<From, To>(
  record: Record<string, From> | null | undefined,
  map: (value: From) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record ?? {}).map(([name, value]) => [name, map(value)]));
}

const fromBase64 = (text?: string | null): Uint8Array => Buffer.from(text ?? '', 'base64');
const toBase64 = (bytes?: Uint8Array | null): string => Buffer.from(bytes ?? []).toString('base64');

function createCodecRoute(direction: 'decode' | 'encode', summary: string): Route {
  return defineRoute({
    name: `${direction}Payloads`,
    method: 'post',
    path: `/codec/${direction}`,
    summary,
    right: 'admin',
    body: payloadsSchema,
    bodyBytes: BODY_BYTES,
    replies: { 200: { description: 'The payloads, in the same order.', json: payloadsSchema } },
    async handle({ caller, body }) {
      const inputPayloads = body.payloads.map(({ metadata, data }) => ({
        metadata: mapValues(metadata, fromBase64),
        data: fromBase64(data),
      }));
      const converted = await caller.codec[direction](inputPayloads).catch((error: unknown) => {
        // The message names the key, which only this `admin` route may expose.
        throw isPerdureError(error) ? new Problem('encryption_key', error.message) : error;
      });
      const payloads = converted.map(({ metadata, data }) => ({
        metadata: mapValues(metadata, toBase64),
        data: toBase64(data),
      }));
      return { json: { payloads } };
    },
  });
}

export const codecRoutes = [
  createCodecRoute('decode', 'Decrypt payloads, for the Temporal UI and command'),
  createCodecRoute('encode', 'Encrypt payloads, for the Temporal UI and command'),
];
