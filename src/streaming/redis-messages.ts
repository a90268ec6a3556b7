// What workers and readers exchange by Redis pub/sub. Redis stores none of it.
import { defaultPayloadConverter, type PayloadCodec, type SerializationContext } from '@temporalio/common';
import { temporal } from '@temporalio/proto';
import type { Progress } from './transport';

const { Payload } = temporal.api.common.v1;

export interface ActivityAttempt {
  runId: string;
  activityId: string;
  attempt: number;
  isLocal: boolean;
}

/** The log grows when the workflow task that started at `historyLength` is committed. */
export interface LogNotice {
  runId: string;
  historyLength: number;
}

export type RedisMessage =
  | ({ type: 'log' } & LogNotice)
  /** Without `progress`, it only shows that the activity's worker has Redis. */
  | { type: 'progress'; source: ActivityAttempt; progress?: Progress };

/** The channel names of one namespace, and the encoding of its messages with the payload codecs. */
export class RedisMessageFormat {
  /** A reader publishes a conversation id here to get all of that conversation's current progress. */
  readonly resendChannel: string;
  private readonly prefix: string;

  constructor(
    private readonly namespace: string,
    private readonly codec: PayloadCodec,
  ) {
    this.prefix = `perdure:${encodeURIComponent(namespace)}`;
    this.resendChannel = `${this.prefix}:resend`;
  }

  getChannel(conversationId: string): string {
    return `${this.prefix}:events:${conversationId}`;
  }

  async encodeMessage(conversationId: string, message: RedisMessage): Promise<Buffer> {
    const payloads = [defaultPayloadConverter.toPayload(message)];
    const [payload] = await this.codec.encode(payloads, this.getContext(conversationId));
    return Buffer.from(Payload.encode(payload!).finish());
  }

  async decodeMessage(conversationId: string, data: Buffer): Promise<RedisMessage> {
    const [payload] = await this.codec.decode([Payload.decode(data)], this.getContext(conversationId));
    return defaultPayloadConverter.fromPayload(payload!);
  }

  private getContext(workflowId: string): SerializationContext {
    return { type: 'workflow', namespace: this.namespace, workflowId };
  }
}
