import { Counter, Histogram, type Registry } from 'prom-client';
import { getModelName } from '../agents/resolve';
import type { Listener } from './listener';

/** Bounds label cardinality: context can select models and tools, and tools define their error types. */
const MAX_LABEL_VALUES = 200;
const OVERFLOW_LABEL = '(other)';

const DURATION_BUCKETS_SECONDS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640];
const TOKEN_TYPES = {
  inputTokens: 'input',
  cacheReadTokens: 'cache_read',
  cacheWriteTokens: 'cache_write',
  outputTokens: 'output',
} as const;

export function createMetricsListener(
  registry: Registry,
  transcriptReads: { hits: number; misses: number },
): Listener {
  const createMetricConfig = <Label extends string>(
    name: string,
    help: string,
    labelNames: Label[],
  ): { name: string; help: string; labelNames: Label[]; registers: Registry[] } => ({
    name: `perdure_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const createCounter = <Label extends string>(
    name: string,
    help: string,
    ...labels: Label[]
  ): Counter<Label> => new Counter(createMetricConfig(`${name}_total`, help, labels));
  const createHistogram = <Label extends string>(
    name: string,
    help: string,
    ...labels: Label[]
  ): Histogram<Label> =>
    new Histogram({
      ...createMetricConfig(`${name}_seconds`, help, labels),
      buckets: DURATION_BUCKETS_SECONDS,
    });

  const turns = createHistogram('turn_duration', 'Turns, with their waits for approval.', 'agent', 'status');
  const modelCalls = createHistogram(
    'model_call_duration',
    'Requests to a model.',
    'agent',
    'model',
    'outcome',
  );
  const firstText = createHistogram(
    'model_first_text',
    "From a request to its reply's first text.",
    'agent',
    'model',
  );
  const toolAttempts = createHistogram('tool_attempt_duration', 'Attempts of a tool.', 'agent', 'tool');
  const tokens = createCounter('tokens', 'Tokens, as the vendor counted them.', 'agent', 'model', 'type');
  const costDollars = createCounter(
    'cost_dollars',
    'US dollars, for models with a known price.',
    'agent',
    'model',
  );
  const toolErrors = createCounter(
    'tool_errors',
    'Calls answered with an error.',
    'agent',
    'tool',
    'error_type',
  );
  const retries = createCounter('retries', "Attempts after a task's first.", 'agent', 'kind');
  const fallbacks = createCounter(
    'fallbacks',
    'Times that a model was passed over.',
    'agent',
    'model',
    'code',
  );
  new Counter({
    ...createMetricConfig('transcript_reads_total', "Reads of the worker's transcript cache.", ['result']),
    collect() {
      this.reset();
      this.inc({ result: 'hit' }, transcriptReads.hits);
      this.inc({ result: 'miss' }, transcriptReads.misses);
    },
  });

  const [limitModelLabel, limitToolLabel, limitErrorLabel] = [
    createLabelLimiter(),
    createLabelLimiter(),
    createLabelLimiter(),
  ];
  return {
    onModelCallStart: ({ agent, model }) => ({
      end({ reply, cost, seconds, firstTextSeconds, errorInfo }) {
        const labels = { agent, model: limitModelLabel(getModelName(model)) };
        modelCalls.observe({ ...labels, outcome: errorInfo?.code ?? 'ok' }, seconds);
        if (!reply) return;
        if (firstTextSeconds !== undefined) firstText.observe(labels, firstTextSeconds);
        for (const [field, type] of Object.entries(TOKEN_TYPES))
          tokens.inc({ ...labels, type }, reply.usage[field as keyof typeof TOKEN_TYPES]);
        if (cost !== undefined) costDollars.inc(labels, cost);
      },
    }),
    onToolAttemptStart: ({ agent, task }) => ({
      end: ({ seconds }) => toolAttempts.observe({ agent, tool: limitToolLabel(task.tool) }, seconds),
    }),
    onRetry: ({ agent, kind }) => retries.inc({ agent, kind }),
    onCallFailed({ agent, tool }, { code }) {
      // Alerts depend on `outcome_unknown`, so it is exempt from `MAX_LABEL_VALUES`.
      const type = code === 'outcome_unknown' ? code : limitErrorLabel(code);
      toolErrors.inc({ agent, tool: limitToolLabel(tool), error_type: type });
    },
    onTurnEnded({ agent, status, seconds, fallbacks: skippedModels = [] }) {
      turns.observe({ agent, status }, seconds);
      for (const { model, code } of skippedModels)
        fallbacks.inc({ agent, model: limitModelLabel(model), code });
    },
  };
}

function createLabelLimiter(): (value: string) => string {
  const seenValues = new Set<string>();
  return (value) => {
    if (seenValues.size < MAX_LABEL_VALUES) seenValues.add(value);
    return seenValues.has(value) ? value : OVERFLOW_LABEL;
  };
}
