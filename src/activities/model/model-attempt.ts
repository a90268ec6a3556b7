// One attempt on a model: its timeout, circuit and limits, and who retries its failure.
import { getModelAttemptPolicy, getOutageDurationMs } from '../../agents/policy';
import { getModelName } from '../../agents/resolve';
import { getOwner } from '../../core/owner';
import { getSafeMessage } from '../../core/redaction';
import { FALLBACK_ERROR_KINDS, type OutageDetails, type WindowTask } from '../../core/tasks';
import { isModelError, ModelError, type Model, type ModelCall } from '../../providers/contract';
import type { TaskContext } from '../context';
import { createFailure } from '../failures';
import type { ModelMiddleware } from '../middleware';
import { createAdmissionMiddleware } from './limits/admission';
import type { ModelInput } from './model-input';
import { createRequestSender, type RequestSender } from './send-request';

/** A single dropped connection does not move a turn to its fallback. */
const ATTEMPTS_BEFORE_FALLBACK = 2;

/** Runs `sendRequests`, which passes `call` to each of its model requests. */
export async function runModelAttempt<Result>(
  task: WindowTask,
  input: ModelInput,
  context: TaskContext,
  sendRequests: (sendRequest: RequestSender, call: ModelCall) => Promise<Result>,
): Promise<Result> {
  const { model, bound } = input;
  const { activity, circuitBreaker, limiters } = context;
  const endpoint = [model.provider, model.id, model.endpoint];
  const circuitKey = JSON.stringify([task.agent, task.model, ...endpoint]);
  const account = model.account ?? [task.agent, bound.hasModelsPerContext() && getOwner(task.context)];
  // In the first pass through a fallback chain, the next model is the quickest way to an answer.
  const prefersFallback = task.hasFallback === true && !task.outageCount;
  const wasCircuitOpen = circuitBreaker.isOpen(circuitKey);
  let startedAt = Date.now();
  let wasSent = false;
  let sentAt: number | undefined;
  const applyAdaptiveLimit: ModelMiddleware = (invocation, next) => {
    // The wait for admission is not part of an outage.
    startedAt = Date.now();
    const send = (): ReturnType<typeof next> => {
      [wasSent, sentAt] = [true, Date.now()];
      return next(invocation);
    };
    const limiter = limiters.getLimiter(JSON.stringify([account, ...endpoint]));
    return limiter.run(send, activity.cancellationSignal, !prefersFallback);
  };
  const sendRequest = createRequestSender(task, input, context, [
    createAdmissionMiddleware(task, input, context, () => sentAt),
    applyAdaptiveLimit,
    createTimeoutMiddleware(model),
  ]);
  try {
    if (prefersFallback) circuitBreaker.checkCircuit(circuitKey);
    const onOutput = (): void => void (context.hasModelOutput = true);
    const call = { signal: activity.cancellationSignal, onText: onOutput, onOutput };
    const result = await sendRequests((...request) => {
      sentAt = undefined;
      return sendRequest(...request);
    }, call);
    if (wasSent) circuitBreaker.closeCircuit(circuitKey);
    return result;
  } catch (error) {
    if (!isModelError(error) || !FALLBACK_ERROR_KINDS[error.code]) throw error;
    const { code, retryable, retryAfterMs } = error;
    const attemptNumber = activity.info.attempt;
    const maximumAttempts = model.settings.retry?.maximumAttempts;
    const isQuickRetryDue = attemptNumber < Math.min(ATTEMPTS_BEFORE_FALLBACK, maximumAttempts ?? Infinity);
    if (
      prefersFallback &&
      code === 'provider_unavailable' &&
      !wasCircuitOpen &&
      !retryAfterMs &&
      isQuickRetryDue
    )
      throw error;
    // A model that depends on the context may use each tenant's own key, whose errors do not apply to other tenants.
    const appliesToAll =
      code === 'provider_unavailable' || code === 'timeout' || !bound.hasModelsPerContext();
    if (task.hasFallback && wasSent && appliesToAll) circuitBreaker.openCircuit(circuitKey, error);

    const isUnbilled =
      (code === 'rate_limited' || code === 'provider_unavailable') && !context.hasModelOutput;
    if (!isUnbilled || !retryable || task.outageCount === undefined)
      throw task.hasFallback ? new ModelError(code, error.message, { retryable: false }) : error;
    // By default only billed attempts count. Those are the earlier ones, which Temporal retried.
    const billedAttempts = prefersFallback ? 0 : attemptNumber - 1;
    const details: OutageDetails = {
      countedAttempts: maximumAttempts === undefined ? billedAttempts : attemptNumber - (wasSent ? 0 : 1),
      elapsedMs: Date.now() - startedAt,
      retryAfterMs: retryAfterMs && Math.ceil(retryAfterMs),
      maximumDurationMs: getOutageDurationMs(model),
    };
    throw createFailure({
      type: code,
      message: getSafeMessage(error),
      nonRetryable: true,
      details: [details],
    });
  }
}

/** The model's `timeout` covers all requests of an attempt together, and none of the waits between them. */
function createTimeoutMiddleware(model: Model): ModelMiddleware {
  const { timeoutMs } = getModelAttemptPolicy(model);
  let elapsedMs = 0;
  return async (invocation, next) => {
    const { call } = invocation;
    const controller = new AbortController();
    const startedAt = performance.now();
    using _timer = setTimeout(
      () => {
        const message = `${getModelName(model)} did not finish within ${timeoutMs} ms. Raise its timeout if it needs longer.`;
        controller.abort(new ModelError('timeout', message));
      },
      Math.max(0, timeoutMs - elapsedMs),
    );
    call.signal.throwIfAborted();
    try {
      return await next({
        ...invocation,
        call: { ...call, signal: AbortSignal.any([call.signal, controller.signal]) },
      });
    } finally {
      elapsedMs += performance.now() - startedAt;
    }
  };
}
