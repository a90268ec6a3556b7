import { computeDigest } from '../../../agents/digest';
import type { JsonObject } from '../../../core/json';
import { getOwner } from '../../../core/owner';
import { NO_SPEND, type Spend } from '../../../core/shared-budget';
import type { WindowTask } from '../../../core/tasks';
import { countTotalTokens, createEmptyUsage } from '../../../core/usage';
import { isModelError, type ModelErrorCode } from '../../../providers/contract';
import type { TaskContext } from '../../context';
import type { CheckedReply, ModelInvocation, ModelMiddleware } from '../../middleware';
import type { ModelInput } from '../model-input';
import { getPricedUsage } from '../output-limit';
import { BYTES_PER_TOKEN, estimateRequestTokens, estimateSentTokens } from '../token-estimate';
import type { Permit } from './capacity-limiter';
import { createBudgetRejection, SharedReservation } from './shared-reservation';

const DEFAULT_PRIORITY = 3;
/** Counted against `tokensPerMinute` until the reply's usage is known, unless the model has `maxOutputTokens`. */
const EXPECTED_OUTPUT_TOKENS = 1_000;
/** The output of a request that ends with no usage is estimated at this rate, since reasoning may not be streamed. */
const OUTPUT_TOKENS_PER_SECOND = 200;
/** The vendor may bill a request that fails with one of these, even if no output has arrived. */
const BILLABLE_ERROR_CODES: readonly ModelErrorCode[] = ['timeout', 'invalid_reply', 'unexpected_stop'];

/**
 * Delays each request until the model has capacity and the shared budgets have reserved it. Returns
 * undefined if no such limit applies. `getSentAt` tells when the request left, if it has.
 */
export function createAdmissionMiddleware(
  task: WindowTask,
  input: ModelInput,
  context: TaskContext,
  getSentAt: () => number | undefined,
): ModelMiddleware | undefined {
  const { model, bound } = input;
  const { sharedBudgets } = task;
  const { concurrency, tokensPerMinute, maxOutputTokens = EXPECTED_OUTPUT_TOKENS } = model.settings;
  if (!sharedBudgets && !concurrency && !tokensPerMinute) return undefined;
  const { info, cancellationSignal } = context.activity;
  const tenant = getOwner(task.context ?? (bound.context as JsonObject)).tenant;
  let needsFullCap = false;

  const acquirePermit = async (inputTokens: number): Promise<Permit | undefined> => {
    if (!concurrency && !tokensPerMinute) return undefined;
    const limits = { concurrency, tokensPerMinute };
    const digest = computeDigest(
      info.namespace,
      model.provider,
      model.id,
      model.endpoint,
      model.account,
      limits,
    );
    const priority = info.priority?.priorityKey || DEFAULT_PRIORITY;
    const request = { priority, tenant, tokens: inputTokens + maxOutputTokens };
    return context.capacityLimiters.acquire(`perdure:model:${digest}`, limits, request, cancellationSignal);
  };

  return async (invocation, next) => {
    const inputTokens = Math.max(
      estimateSentTokens(invocation.request),
      invocation.purpose === 'step' ? estimateRequestTokens(input, task.reasoningFrom) : 0,
    );
    let permit: Permit | undefined;
    // A request that waits for its budget must not keep other tenants from the model.
    const onWait = (): void => {
      permit?.release(0);
      permit = undefined;
    };
    const reservation =
      sharedBudgets &&
      new SharedReservation(sharedBudgets, invocation, context, {
        inputTokens,
        tenant,
        needsFullCap,
        onWait,
      });
    const meter = createOutputMeter(invocation);
    const estimateSpend = (): Spend => {
      const sentAt = getSentAt();
      if (sentAt === undefined) return NO_SPEND;
      const outputTokens = meter.estimateTokens(Date.now() - sentAt);
      return reservation?.estimateSpend(outputTokens) ?? { tokens: inputTokens + outputTokens, cost: 0 };
    };
    let spend: Spend = NO_SPEND;
    try {
      permit = await acquirePermit(inputTokens);
      await reservation?.reserve();
      const { outputTokens = invocation.request.maxOutputTokens, limitedBy } = reservation?.grant ?? {};
      const rejection = limitedBy && createBudgetRejection(limitedBy);
      if (outputTokens === 0)
        return { content: [], stop: 'length', vendorStop: '', usage: createEmptyUsage(), rejection };
      permit ??= await acquirePermit(inputTokens);

      const request = { ...invocation.request, maxOutputTokens: outputTokens };
      const reply = await next({ ...invocation, request, call: meter.call }).catch((error: unknown) => {
        if (meter.hasOutput() || !isModelError(error) || BILLABLE_ERROR_CODES.includes(error.code))
          spend = estimateSpend();
        throw error;
      });
      const usage = getPricedUsage(model, reply, reservation?.hasCostLimit === true);
      const tokens = countTotalTokens(usage);
      spend = tokens > 0 ? { tokens, cost: usage.cost ?? 0 } : estimateSpend();
      if (!reservation) return reply;

      const checked: CheckedReply = { ...reply, usage, maxOutputTokens: outputTokens };
      if (reply.rejection || reply.stop !== 'length' || outputTokens === reservation.maximumOutputTokens)
        return checked;
      if (rejection) return { ...checked, content: [], rejection };
      needsFullCap = true;
      return { ...checked, needsResend: true };
    } finally {
      permit?.release(spend.tokens);
      await reservation?.settle(spend);
    }
  };
}

interface OutputMeter extends Pick<ModelInvocation, 'call'> {
  hasOutput(): boolean;
  estimateTokens(elapsedMs: number): number;
}

function createOutputMeter({ call }: ModelInvocation): OutputMeter {
  let hasOutput = false;
  let textBytes = 0;
  return {
    call: {
      ...call,
      onText(delta) {
        hasOutput = true;
        textBytes += Buffer.byteLength(delta);
        call.onText(delta);
      },
      onOutput() {
        hasOutput = true;
        call.onOutput?.();
      },
    },
    hasOutput: () => hasOutput,
    estimateTokens: (elapsedMs) =>
      Math.ceil(Math.max(textBytes / BYTES_PER_TOKEN, (OUTPUT_TOKENS_PER_SECOND * elapsedMs) / 1_000)),
  };
}
