import {
  fromPayloadsAtIndex,
  type LoadedDataConverter,
  type Payload,
  type PayloadCodec,
  type SerializationContext,
} from '@temporalio/common';

/** Applies `codecs` in Temporal's order: first to last when encoding, and last to first when decoding. */
export function composeCodecs(codecs: readonly PayloadCodec[]): PayloadCodec {
  return {
    async encode(payloads, context) {
      for (const codec of codecs) payloads = await codec.encode(payloads, context);
      return payloads;
    },
    async decode(payloads, context) {
      for (const codec of codecs.toReversed()) payloads = await codec.decode(payloads, context);
      return payloads;
    },
  };
}

/** Decodes the `payloads` of a raw gRPC response, and converts the one at `index`. */
export async function decodePayloadAtIndex<Value>(
  { payloadConverter, payloadCodecs }: LoadedDataConverter,
  index: number,
  payloads: Payload[] | null | undefined,
  context?: SerializationContext,
): Promise<Value> {
  const decoded = payloads && (await composeCodecs(payloadCodecs).decode(payloads, context));
  return fromPayloadsAtIndex<Value>(payloadConverter, index, decoded, context);
}
