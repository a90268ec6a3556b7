import { context, SpanKind, SpanStatusCode, trace, type Attributes, type Span } from '@opentelemetry/api';
import type { Usage } from '../core/usage';
import type { ErrorInfo, Listener, TurnScope } from './listener';
import { truncatePart, getReplyAttributes, getRequestAttributes } from './span-content';
import type { TurnTracer } from './tracer';

/** Spans by OpenTelemetry's GenAI conventions. */
export function createSpanListener(tracer: TurnTracer, includeContent: boolean): Listener {
  const shouldRecordContent = (span: Span): boolean => includeContent && span.isRecording();
  return {
    onModelCallStart({ model, request, attempt, compaction, ...scope }) {
      const span = tracer.startChild(scope.turn, `chat ${model.id}`, {
        kind: SpanKind.CLIENT,
        attributes: {
          ...getCommonAttributes('chat', scope),
          'gen_ai.provider.name': model.provider,
          'gen_ai.request.model': model.id,
          'gen_ai.request.max_tokens': request.maxOutputTokens,
          'perdure.attempt': attempt,
          'perdure.compaction': compaction || undefined,
        },
      });
      if (shouldRecordContent(span)) span.setAttributes(getRequestAttributes(request));
      return {
        runInContext: (run) => runInSpan(span, run),
        end({ reply, cost, errorInfo }) {
          if (reply) {
            span.setAttributes(getUsageAttributes({ ...reply.usage, cost }));
            span.setAttribute('gen_ai.response.finish_reasons', [reply.vendorStop]);
            if (shouldRecordContent(span)) span.setAttributes(getReplyAttributes(reply));
          }
          endSpan(span, errorInfo);
        },
      };
    },

    onToolAttemptStart({ task, attempt, ...scope }) {
      const span = tracer.startChild(scope.turn, `execute_tool ${task.tool}`, {
        attributes: {
          ...getCommonAttributes('execute_tool', scope),
          'gen_ai.tool.name': task.tool,
          'gen_ai.tool.call.id': task.callId,
          'gen_ai.tool.type': 'function',
          'perdure.attempt': attempt,
        },
      });
      if (shouldRecordContent(span))
        span.setAttribute('gen_ai.tool.call.arguments', truncatePart(task.arguments));
      return {
        runInContext: (run) => runInSpan(span, run),
        end({ result, errorInfo }) {
          if (result?.success && shouldRecordContent(span))
            span.setAttribute('gen_ai.tool.call.result', truncatePart(JSON.stringify(result.data)));
          endSpan(span, errorInfo);
        },
      };
    },

    onTurnEnded({ status, iterations, toolCalls, usage, model, seconds, ...scope }, errorInfo) {
      const span = tracer.startTurn(scope.turn, `invoke_agent ${scope.agent}`, {
        startTime: new Date(Date.now() - seconds * 1_000),
        attributes: {
          ...getCommonAttributes('invoke_agent', scope),
          ...getUsageAttributes(usage),
          'gen_ai.provider.name': model?.slice(0, model.indexOf('/')),
          'gen_ai.request.model': model?.slice(model.indexOf('/') + 1),
          'perdure.turn.status': status,
          'perdure.turn.iterations': iterations,
          'perdure.turn.tool_calls': toolCalls,
        },
      });
      endSpan(span, status === 'stopped' ? undefined : errorInfo);
    },
  };
}

function getCommonAttributes(operation: string, { conversationId, agent, turn }: TurnScope): Attributes {
  return {
    'gen_ai.operation.name': operation,
    'gen_ai.conversation.id': conversationId,
    'gen_ai.agent.name': agent,
    'perdure.turn.id': turn.id,
  };
}

/** The conventions count cached tokens as part of the input. */
function getUsageAttributes(usage: Usage): Attributes {
  return {
    'gen_ai.usage.input_tokens': usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cacheReadTokens,
    'gen_ai.usage.cache_write.input_tokens': usage.cacheWriteTokens,
    'gen_ai.usage.output_tokens': usage.outputTokens,
    'perdure.cost': usage.cost,
  };
}

/** Where the application has set up OpenTelemetry, its own spans nest under this one. */
function runInSpan<Result>(span: Span, run: () => Result): Result {
  return context.with(trace.setSpan(context.active(), span), run);
}

function endSpan(span: Span, errorInfo: ErrorInfo | undefined): void {
  if (errorInfo)
    span
      .setAttribute('error.type', errorInfo.code)
      .setStatus({ code: SpanStatusCode.ERROR, message: errorInfo.message });
  span.end();
}
