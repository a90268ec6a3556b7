import { getModelName } from '../agents/resolve';
import type { TurnStatus } from '../core/turn-result';
import { INTERRUPTED_CODE, type ErrorInfo, type Listener, type TurnScope } from './listener';
import type { TelemetryLogger } from './options';

type Level = keyof TelemetryLogger;

const TURN_LEVELS: Record<TurnStatus, Level> = {
  completed: 'info',
  stopped: 'info',
  paused: 'info',
  max_iterations: 'warn',
  refused: 'warn',
  budget_exceeded: 'warn',
  failed: 'error',
};

/** Any other error type is an expected result, such as `not_found`, and is logged at `info`. */
const CALL_LEVELS = new Map<string, Level>([
  ['outcome_unknown', 'error'],
  ['tool_failed', 'warn'],
  ['timeout', 'warn'],
  ['worker_lost', 'warn'],
  ['invalid_output', 'warn'],
]);

export function createLogListener(logger: TelemetryLogger): Listener {
  const log = (
    level: Level,
    message: string,
    scope: Partial<TurnScope>,
    fields: object,
    errorInfo?: ErrorInfo,
  ): void => {
    const { conversationId, turn, agent } = scope;
    const metadata = {
      conversationId,
      turnId: turn?.id,
      agent,
      ...fields,
      code: errorInfo?.code,
      error: errorInfo?.message,
    };
    logger[level](
      message,
      Object.fromEntries(Object.entries(metadata).filter(([, value]) => value !== undefined)),
    );
  };
  return {
    onModelCallStart: (call) => ({
      end({ reply, cost, seconds, errorInfo }) {
        const fields = {
          model: getModelName(call.model),
          attempt: call.attempt,
          ms: toMilliseconds(seconds),
        };
        log(
          'debug',
          'Model call ended',
          call,
          { ...fields, stop: reply?.stop, ...reply?.usage, cost },
          errorInfo,
        );
      },
    }),
    onToolAttemptStart: ({ task: { callId, tool }, attempt, ...scope }) => ({
      end: ({ seconds, errorInfo }) =>
        log(
          'debug',
          'Tool attempt ended',
          scope,
          { callId, tool, attempt, ms: toMilliseconds(seconds) },
          errorInfo,
        ),
    }),
    onAttemptFailed({ kind, name, callId, attempt, ...scope }, errorInfo) {
      if (errorInfo.code !== INTERRUPTED_CODE)
        log('warn', 'Attempt failed', scope, { callId, kind, name, attempt }, errorInfo);
    },
    onCallFailed: ({ callId, tool, ...scope }, errorInfo) =>
      log(CALL_LEVELS.get(errorInfo.code) ?? 'info', 'Tool call failed', scope, { callId, tool }, errorInfo),
    onTurnEnded({ status, seconds, iterations, toolCalls, model, usage, ...scope }, errorInfo) {
      const fields = { status, ms: toMilliseconds(seconds), iterations, toolCalls, model, ...usage };
      log(TURN_LEVELS[status], 'Turn ended', scope, fields, errorInfo);
    },
  };
}

function toMilliseconds(seconds: number): number {
  return Math.round(seconds * 1_000);
}
