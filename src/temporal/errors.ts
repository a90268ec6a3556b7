import { status as GrpcStatus, type ServiceError } from '@grpc/grpc-js';
import { isGrpcServiceError, QueryNotRegisteredError, WorkflowUpdateFailedError } from '@temporalio/client';
import { ApplicationFailure, NamespaceNotFoundError, WorkflowNotFoundError } from '@temporalio/common';
import { EncryptionKeyError, KEY_FAILURE, findUnusableKeyId } from '../core/encryption';
import { isBlobStoreOutage, isPerdureError, PerdureError, type ErrorCode } from '../core/errors';

export function getGrpcCode(error: unknown): GrpcStatus | undefined {
  return findGrpcError(error)?.code;
}

/** Searches the `cause` chain. */
function findGrpcError(error: unknown): ServiceError | undefined {
  if (isGrpcServiceError(error)) return error;
  const { cause } = Object(error) as Error;
  return cause === undefined ? undefined : findGrpcError(cause);
}

/** Whether `error` indicates that the server, the blob store or a worker that must answer is temporarily unavailable. */
export function isTransientError(error: unknown): boolean {
  const transientCodes: unknown[] = [
    GrpcStatus.DEADLINE_EXCEEDED,
    GrpcStatus.RESOURCE_EXHAUSTED,
    GrpcStatus.FAILED_PRECONDITION,
    GrpcStatus.UNAVAILABLE,
  ];
  return isBlobStoreOutage(error) || transientCodes.includes(getGrpcCode(error));
}

/** The update has had no effect: its workflow task failed, or the worker completed the task without processing the update. */
export function isDroppedUpdate(error: unknown): boolean {
  if (!(error instanceof WorkflowUpdateFailedError))
    return getGrpcCode(error) === GrpcStatus.FAILED_PRECONDITION;
  return (error.cause as ApplicationFailure | undefined)?.type === 'UnprocessedUpdate';
}

/** The server has not accepted the update: it cleared its pending updates, or has too many of them. */
export function isUnacceptedUpdate(error: unknown): boolean {
  const grpcError = findGrpcError(error);
  return grpcError?.code === GrpcStatus.UNAVAILABLE
    ? /update was aborted/i.test(grpcError.details)
    : grpcError?.code === GrpcStatus.RESOURCE_EXHAUSTED;
}

export function createUnreachableError(address: string, cause: unknown): PerdureError {
  const message = `Cannot reach Temporal at ${address}. Start a server with "perdure dev", or check TEMPORAL_ADDRESS and its TLS and API key settings.`;
  return new PerdureError('server_unreachable', message, { cause });
}

export function createUnknownNamespaceError(namespace: string): PerdureError {
  return new PerdureError(
    'invalid_settings',
    `Temporal has no namespace "${namespace}". Create it, or check TEMPORAL_NAMESPACE.`,
  );
}

export function createConversationNotFoundError(id: string): PerdureError {
  return new PerdureError(
    'not_found',
    `There is no conversation "${id}". Check the id; a closed one is kept only for the namespace's retention.`,
  );
}

export function createConversationClosedError(id: string): PerdureError {
  return new PerdureError('closed', `Conversation "${id}" has ended. Use another conversation id.`);
}

function createWorkerTimeoutError(id: string, cause: unknown): PerdureError {
  const message = `No worker answered for conversation "${id}" in time. Check that one is running, and try again.`;
  return new PerdureError('no_worker', message, { cause });
}

function createReplayError(id: string, cause: unknown): PerdureError {
  const message = `No worker could replay the history of conversation "${id}". Run the version of Perdure that wrote it, or reset the workflow in the Temporal UI.`;
  return new PerdureError('no_worker', message, { cause });
}

/** Searches the `cause` chain for an encryption key error of this process, or of a worker that answered an update or a query. */
function findKeyError(error: unknown): PerdureError | undefined {
  if (isPerdureError(error)) return error.code === 'encryption_key' ? error : undefined;
  const { message, cause, type } = Object(error) as Partial<ApplicationFailure>;
  const isFromWorker =
    type === KEY_FAILURE || error instanceof QueryNotRegisteredError || isGrpcServiceError(error);
  const keyId = isFromWorker && findUnusableKeyId(message);
  return keyId ? new EncryptionKeyError(keyId, 'A worker') : cause && findKeyError(cause);
}

/** Maps a Temporal error to a `PerdureError`. Returns any other `error` unchanged. */
export function translateError(error: unknown, address: string, conversationId: string): unknown {
  const keyError = findKeyError(error);
  if (keyError) return keyError;
  if (isDroppedUpdate(error)) return createWorkerTimeoutError(conversationId, error);
  if (error instanceof WorkflowUpdateFailedError && error.cause instanceof ApplicationFailure) {
    const { type, message } = error.cause;
    return type === 'AcceptedUpdateCompletedWorkflow'
      ? createConversationClosedError(conversationId)
      : new PerdureError(type as ErrorCode, message);
  }
  if (error instanceof NamespaceNotFoundError) return createUnknownNamespaceError(error.namespace);
  if (error instanceof WorkflowNotFoundError) return createConversationNotFoundError(conversationId);
  if (error instanceof QueryNotRegisteredError) {
    if (error.message.includes('Nondeterminism')) return createReplayError(conversationId, error);
    return new PerdureError(
      'not_found',
      `Workflow "${conversationId}" is not a conversation, or its start was rejected. Look at it in the Temporal UI.`,
      { cause: error },
    );
  }
  const code = getGrpcCode(error);
  if (code === GrpcStatus.DEADLINE_EXCEEDED || code === GrpcStatus.FAILED_PRECONDITION)
    return createWorkerTimeoutError(conversationId, error);
  return code === GrpcStatus.UNAVAILABLE ? createUnreachableError(address, error) : error;
}
