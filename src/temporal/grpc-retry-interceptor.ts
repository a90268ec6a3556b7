import { status as GrpcStatus } from '@grpc/grpc-js';
import {
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
  type ConnectionOptions,
} from '@temporalio/client';

type Interceptor = NonNullable<ConnectionOptions['interceptors']>[number];
type Call = ReturnType<Parameters<Interceptor>[1]>;

/**
 * Temporal's default gRPC retries. Their timer can fire after the connection is closed, when gRPC throws an
 * exception that would terminate the process. This interceptor fails the call as cancelled instead.
 */
export const grpcRetryInterceptor: Interceptor = (options, nextCall) => {
  let attemptCount = 0;
  return makeGrpcRetryInterceptor(defaultGrpcRetryOptions())(options, (attemptOptions) => {
    if (attemptCount++ === 0) return nextCall(attemptOptions);
    try {
      return nextCall(attemptOptions);
    } catch {
      return cancelledCall as Call;
    }
  });
};

const cancelledCall: Pick<Call, 'start' | 'sendMessage' | 'halfClose'> = {
  start: (metadata, listener) =>
    listener?.onReceiveStatus?.({ code: GrpcStatus.CANCELLED, details: 'The client is closed.', metadata }),
  sendMessage: () => undefined,
  halfClose: () => undefined,
};
