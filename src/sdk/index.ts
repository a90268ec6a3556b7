import { Client, Connection } from '@temporalio/client';
import { openObjectStore } from '../storage/open-object-store';
import { EncryptionCodec } from '../temporal/encryption/codec';
import { createDataConverter } from '../temporal/encryption/data-converter';
import { PerdureClient } from './client';
import { createUnreachableError } from '../temporal/errors';
import { checkOptions } from './options';
import { ClientTransport } from './transport';
import { probeNamespace } from '../temporal/search-attributes';
import { rejectedUpdateInterceptor } from './updates';
import { grpcRetryInterceptor } from '../temporal/grpc-retry-interceptor';
import { resolveServerSettings, type ServerOptions } from '../temporal/settings';

export type {
  ApprovalRecord,
  FailedHook,
  Notification,
  PendingApproval,
  UnknownOutcome,
  Verdict,
} from '../core/approvals';
export { isPerdureError, PerdureError, type ErrorCode } from '../core/errors';
export type { ConversationEvent } from '../core/events';
export type { OutcomeVerdict, Resolution } from '../core/outcomes';
export type {
  Completion,
  CompletionReceipt,
  ExternalCall,
  PendingCall,
  Reminder,
} from '../core/pending-calls';
export type { Author, Message } from '../core/messages';
export type { ModelRetry, TurnResult, TurnStatus } from '../core/turn-result';
export type { ConversationState, ConversationStatus, QueuedMessage } from '../core/status';
export type { SharedUsage } from '../core/shared-budget';
export type { WhenBusy } from '../core/wire';
export { EncryptionCodec } from '../temporal/encryption/codec';
export { encryptingDataConverter } from '../temporal/encryption/data-converter';
export type { ConversationOptions, InboxPageOptions, PerdureClient, RunOptions } from './client';
export type { Conversation, SendOptions } from './conversation';
export type { ModelRequest } from '../core/request/types';
export type { ExportOptions } from './audit/export';
export type { ConversationExport, ExportedMessage, ExportedTurn } from './audit/export-format';
export type { EventPage, EventPageOptions } from './event-page';
export type { EventOptions } from './events';
export type { ConversationInfo, ReadError } from './conversation-info';
export type { ListFilter } from './lists/filter';
export type { InboxEntry, InboxFilter } from './lists/inbox';
export type { Page, PageOptions } from './lists/page';
export type { TranscriptPage } from './transcript';
export type { Turn } from './turn';

export interface ConnectOptions extends ServerOptions {
  /** With `false`, a start is queued when no worker is up, instead of being rejected. */
  requireWorker?: boolean;
  /** Called when a call is delayed by an unavailable server, worker or model. Default: a process warning. */
  onWaiting?: (message: string) => void;
}

/** A page of history can exceed gRPC's default limit of 4 MB. */
const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;

export async function connect(options: ConnectOptions = {}): Promise<PerdureClient> {
  checkOptions('connect', options, 'invalid_settings');
  const { requireWorker = true, onWaiting = (message: string): void => process.emitWarning(message) } =
    options;
  const {
    namespace,
    taskQueue,
    redisUrl,
    encoding,
    blobUrl,
    connection: settings,
  } = resolveServerSettings(options);
  const { address } = settings;
  const codec = encoding.encryptionKeys ? new EncryptionCodec(encoding.encryptionKeys) : undefined;
  const dataConverter = createDataConverter(encoding.payloadCodecs, codec);
  const objectStore = openObjectStore(blobUrl);
  const connection = Connection.lazy({
    ...settings,
    connectTimeout: '4s',
    interceptors: [grpcRetryInterceptor],
    channelArgs: {
      'grpc.max_receive_message_length': MAX_RESPONSE_BYTES,
      'grpc.max_reconnect_backoff_ms': 2_000,
    },
  });
  try {
    await connection
      .ensureConnected()
      .catch((error: unknown) => Promise.reject(createUnreachableError(address, error)));
    const temporal = new Client({
      connection,
      namespace,
      dataConverter,
      interceptors: { workflow: [rejectedUpdateInterceptor] },
    });
    const { searchable } = await probeNamespace(temporal);
    return new PerdureClient(
      new ClientTransport(
        temporal,
        { address, taskQueue, searchable, requireWorker, onWaiting, objectStore },
        redisUrl,
      ),
    );
  } catch (error) {
    await connection.close();
    throw error;
  }
}
