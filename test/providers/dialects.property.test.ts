// Builds conversation logs as the workflow does, and sends each step through the real request path.
import fc from 'fast-check';
import { z } from 'zod';
import { findCut } from '../../src/activities/model/compact';
import { loadFiles } from '../../src/activities/model/files';
import { createBaseRequest } from '../../src/activities/model/model-input';
import { maskWithdrawnInput } from '../../src/core/request/withdrawn-input';
import { getModelName } from '../../src/agents/resolve';
import { indexMessages } from '../../src/core/log';
import { getToolCalls } from '../../src/core/messages';
import { createNotStarted } from '../../src/core/tool-result';
import { ask, getOrder, startMockProvider, toJsonSchema } from './helpers';

const TARGETS = [
  { adapter: 'anthropic' },
  { adapter: 'openai' },
  { adapter: 'anthropic', vendor: 'bedrock', modelId: 'anthropic.claude-sonnet-4-6' },
  { adapter: 'compatible' },
  { adapter: 'compatible', vendor: 'deepseek', modelId: 'deepseek-v4-pro' },
  { adapter: 'compatible', vendor: 'kimi', modelId: 'kimi-k2.6' },
  { adapter: 'compatible', vendor: 'mistral', modelId: 'mistral-large-latest' },
  { adapter: 'compatible', vendor: 'gemini', modelId: 'gemini-3-pro' },
  { adapter: 'compatible', vendor: 'groq', modelId: 'kimi-k2' },
  { adapter: 'compatible', vendor: 'ollama', modelId: 'qwen3' },
  { adapter: 'compatible', vendor: 'vllm', modelId: 'qwen3' },
];
const OUTPUT = toJsonSchema(z.object({ status: z.string() }));
const IMAGE = { name: 'a.png', mediaType: 'image/png', bytes: 3, parts: ['a'] };
const PDF = { name: 'a.pdf', mediaType: 'application/pdf', bytes: 3, parts: ['b'] };

const stepArbitrary = fc.record({
  event: fc.constantFrom('none', 'prompt-change', 'compaction', 'resolution-note', 'steering'),
  fallbackIndex: fc.option(fc.nat(TARGETS.length - 1), { freq: 2 }),
  thinking: fc.constantFrom(undefined, 'Thinking'),
  text: fc.constantFrom('', ' ', 'Text'),
  calls: fc.array(
    fc.record({
      name: fc.constantFrom('get_order', 'no such tool'),
      args: fc.constantFrom('{"id":"A"}', '', '{"id":', '{"id":9471000000000003}'),
      id: fc.constantFrom(undefined, '', 'abcDEF123', 'functions.get_order:0'),
    }),
    { maxLength: 3 },
  ),
  resultFiles: fc.constantFrom(undefined, [IMAGE], [PDF]),
});
const turnArbitrary = fc.record({
  text: fc.constantFrom('', 'Hello'),
  files: fc.constantFrom(undefined, [IMAGE]),
  // A turn without steps was stopped or rejected before its first reply.
  steps: fc.array(stepArbitrary, { maxLength: 3 }),
  // `stopped` also stands for a cap: both leave the last calls not started.
  ending: fc.constantFrom('completed', 'stopped', 'withdrawn', 'failed'),
  isRetry: fc.boolean(),
});

class SimulatedConversation {
  entries = [];
  windowFrom = 0;
  reasoningFrom = 0;
  compaction;

  constructor(output) {
    this.prompt = { instructions: 'Help.', tools: [getOrder], parallelToolCalls: true, output };
  }

  appendMessage(message) {
    this.entries.push({ type: 'message', message });
  }

  getIndexedMessages() {
    return indexMessages(maskWithdrawnInput(this.entries.slice(this.windowFrom)), this.windowFrom);
  }

  applyEvent(event) {
    if (event === 'steering') this.appendMessage({ role: 'user', text: 'Also this' });
    if (event === 'resolution-note')
      this.appendMessage({ role: 'user', text: 'It was applied.', note: true });
    if (event === 'prompt-change') {
      this.prompt = { ...this.prompt, instructions: `${this.prompt.instructions}!` };
      this.reasoningFrom = this.entries.length;
    }
    if (event === 'compaction') {
      const messages = this.getIndexedMessages();
      const cut = findCut(messages, 100);
      if (cut === 0) return;
      this.windowFrom = messages[cut]?.index ?? this.entries.length;
      this.compaction = { type: 'compaction', summary: 'Summary', keepFrom: this.windowFrom };
      this.reasoningFrom = this.entries.push(this.compaction);
    }
  }

  /** Returns the calls of the reply. */
  async runStep(model) {
    const { prompt, compaction } = this;
    const indexedMessages = this.getIndexedMessages();
    const loaded = await loadFiles(indexedMessages, model, { cache: { getFile: () => 'YWJj' } });
    const input = { model, prompt, compaction, ...loaded, cacheKey: 'key' };
    const reply = await ask(model, createBaseRequest(input, this.reasoningFrom));
    const content = reply.content.map((part, index) =>
      part.type === 'tool-call' ? { ...part, id: `call_${this.entries.length}_${index}` } : part,
    );
    const message = { role: 'assistant', content, model: getModelName(model) };
    this.appendMessage(message);
    return getToolCalls(message);
  }
}

test.each([
  ['known by their model ids', false],
  ['behind a proxy', true],
])('every step is accepted by vendors %s', async (_, isProxied) => {
  let nextReply;
  const providers = await Promise.all(
    TARGETS.map(({ vendor }) => startMockProvider(() => nextReply, { vendor })),
  );
  const models = TARGETS.map(({ adapter, vendor, modelId }, index) =>
    providers[index][adapter]({}, isProxied && vendor ? `alias-${index}` : modelId),
  );

  async function runConversation(primaryModel, turns, hasOutput) {
    const conversation = new SimulatedConversation(hasOutput ? OUTPUT : undefined);
    let canRetry = false;
    for (const { text, files, steps, ending, isRetry } of turns) {
      const retryOf = canRetry && isRetry ? 'previous' : undefined;
      conversation.entries.push({ type: 'turn-start', turnId: 'turn', retryOf });
      if (!retryOf) conversation.appendMessage({ role: 'user', text, files });
      let hasAnswer = false;
      for (const step of steps) {
        conversation.applyEvent(step.event);
        nextReply = step;
        const calls = await conversation.runStep(models[step.fallbackIndex] ?? primaryModel);
        const isStopped = ending === 'stopped' && step === steps.at(-1);
        const result = isStopped
          ? createNotStarted('the turn was stopped')
          : { success: true, data: 'Shipped' };
        for (const { id, name } of calls)
          conversation.appendMessage({ role: 'tool', callId: id, name, result, files: step.resultFiles });
        if ((hasAnswer = calls.length === 0)) break;
      }
      canRetry = !hasAnswer && (ending === 'failed' || ending === 'withdrawn');
      conversation.entries.push({ type: 'turn-end', withdrawn: canRetry && ending === 'withdrawn' });
    }
  }

  const turnsArbitrary = fc.array(turnArbitrary, { minLength: 4, maxLength: 6 });
  for (const [index, model] of models.entries()) {
    await fc.assert(
      fc.asyncProperty(turnsArbitrary, fc.boolean(), (turns, hasOutput) =>
        runConversation(model, turns, hasOutput),
      ),
      { seed: 2027 + index, numRuns: 3 },
    );
  }
  // A server is sent an invalid request only until its rule is learned, and none has over three rules to learn.
  for (const { requests, refusals } of providers) {
    expect(requests.length).toBeGreaterThan(0);
    expect(refusals.length).toBeLessThanOrEqual(3);
  }
});
