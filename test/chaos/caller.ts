import { setTimeout as delay } from 'node:timers/promises';
import type { PerdureClient, TurnResult } from 'perdure/client';
import { retryTransientErrors } from '../support/retry-transient-errors';
import type { Backend } from './backend';
import { createCompletion, sendCompletion, type CompletionRecord } from './completions';
import { createSeededRandom } from './seeded-random';
import type { Scenario, Script } from './scenarios';

/** A caller's actions and results, recorded independently of the conversation's log. */
export interface CallerRecord {
  scenario: Scenario;
  /** By request id: the result of each time that the message was sent. */
  results: Map<string, TurnResult[]>;
  /** By approval id: the time of the first approving decision. */
  approvalTimes: Map<string, number>;
  /** The text of the event stream, with resets applied. Absent if nobody read it. */
  streamed?: string;
  /** The unknown outcomes for which an operator's resolution was accepted. */
  resolvedIds: string[];
  /** Those of client tools. */
  completions: CompletionRecord[];
  actions: string[];
  errors: string[];
  finished: boolean;
}

export function createCallerRecord(scenario: Scenario): CallerRecord {
  return {
    scenario,
    results: new Map(),
    approvalTimes: new Map(),
    resolvedIds: [],
    completions: [],
    actions: [],
    errors: [],
    finished: false,
  };
}

/** Runs one scenario to completion, with duplicate sends, stops, concurrent decisions and resolutions. */
export async function runScenario(
  client: PerdureClient,
  backend: Backend,
  seed: number,
  record: CallerRecord,
) {
  const { id, agent, api, stream, once, scripts, kind, quick } = record.scenario;
  const context = { api };
  const chat = once ? client.open(id) : client.conversation(agent, id, { context });
  const backgroundTasks: Promise<unknown>[] = [];
  let closed = false;
  const recordError = (error) =>
    record.errors.push(`${error.code ?? error.name}: ${error.message} ${error.cause?.message ?? ''}`);
  const runInBackground = (work: Promise<unknown>) => backgroundTasks.push(work.catch(recordError));

  const callWithRetries = (action) =>
    retryTransientErrors(action, (code) => record.actions.push(`retried after ${code}`));

  /** Resolves once the message is accepted, with a promise of its result. */
  async function send(script: Script, whenBusy) {
    const message = `Please do <${script.id}>`;
    const turn = await callWithRetries(() =>
      once
        ? client.start(agent, message, { id, context, stream })
        : chat.send(message, { requestId: script.id, stream, whenBusy }),
    );
    if (!record.results.has(turn.id)) record.results.set(turn.id, []);
    const ended = turn.result().then((result) => {
      record.results.get(turn.id).push(result);
      for (const outcome of result.unknownOutcomes ?? []) runInBackground(resolveOutcome(outcome));
    }, recordError);
    return { ended };
  }

  /** An operator asks the backend. That may be during a later turn, after the conversation's end, or never. */
  async function resolveOutcome(outcome) {
    const random = createSeededRandom(seed, outcome.arguments, 'operator');
    if (random.chance(0.3)) return;
    await delay(random.pick([0, 500, 3_000]));
    const verdict = { ...backend.resolveKey(outcome.id), by: 'operator' };
    await callWithRetries(() => chat.resolveOutcome(outcome.id, verdict)).then(
      () => record.resolvedIds.push(outcome.id),
      (error) => {
        if (error.code !== 'not_found') throw error;
        record.actions.push('resolved already');
      },
    );
  }

  /** Two operators may decide at once, and disagree. */
  async function decide(approval) {
    const random = createSeededRandom(seed, JSON.parse(approval.arguments).op);
    const verdicts = random.times(1, 2, () => ({
      approved: random.chance(0.7),
      waitMs: random.between(0, 1_200),
    }));
    await Promise.all(
      verdicts.map(async ({ approved, waitMs }) => {
        await delay(waitMs);
        if (approved && !record.approvalTimes.has(approval.id))
          record.approvalTimes.set(approval.id, Date.now());
        record.actions.push('decision');
        await callWithRetries(() => chat.decide(approval.id, { approved, by: 'operator' })).catch((error) => {
          if (!['approval_not_pending', 'closed'].includes(error.code)) throw error;
        });
      }),
    );
  }

  /** A client that crashes after its request sends no completion. Another sends it up to twice. */
  async function runClientTool({ id: key, tool, reason, arguments: argumentsText }) {
    if (reason !== 'client') return;
    const { op, ms, failures } = JSON.parse(argumentsText);
    await delay(ms);
    const status = backend.applyEffect({ tool, op, key, failures });
    if (status === 'crash' || status === 'drop') return;
    const completion = createCompletion(key, status);
    const sent = createSeededRandom(seed, op, 'client').times(1, 2, () =>
      sendCompletion('client', key, completion, () => chat.completeCall(key, completion)),
    );
    record.completions.push(...(await Promise.all(sent)));
  }

  async function consumeEvents() {
    record.streamed = '';
    for await (const event of chat.events()) {
      if (event.type === 'text-delta') record.streamed += event.text;
      if (event.type === 'step-reset') {
        record.streamed = record.streamed.slice(0, -event.discard);
        record.actions.push('stream reset');
      }
      if (event.type === 'approval-requested') runInBackground(decide(event.approval));
      if (event.type === 'call-suspended') runInBackground(runClientTool(event.call));
    }
  }

  /** For a caller that reads no events: calls `handleItem` once for each id that `listItems` returns. */
  async function pollItems(listItems, handleItem) {
    const seen = new Set();
    for (; !closed; await delay(700)) {
      const items = await callWithRetries(listItems);
      for (const item of items) if (!seen.has(item.id)) runInBackground(handleItem(item));
      for (const item of items) seen.add(item.id);
    }
  }

  /** Queries end workflow tasks early while local activities run. */
  async function pollStatus() {
    for (; !closed; await delay(500)) await callWithRetries(() => chat.status());
  }

  async function sendMessages() {
    const turnEnds = [];
    for (const script of scripts) {
      const random = createSeededRandom(seed, script.id, 'caller');
      const whenBusy = random.pick(['queue', 'queue', 'steer', 'interrupt']);
      const repeat = async (waitMs) => {
        await delay(waitMs);
        record.actions.push('repeated send');
        await (
          await send(script, whenBusy)
        ).ended;
      };
      if (random.chance(0.3)) turnEnds.push(repeat(random.pick([0, 200, 2_000])).catch(recordError));
      const { ended } = await send(script, whenBusy);
      turnEnds.push(ended);
      if (script === scripts[0] && quick) runInBackground(pollStatus());
      if (script === scripts[0] && stream) runInBackground(consumeEvents());
      else if (script === scripts[0] && ['approvals', 'subagents'].includes(kind))
        runInBackground(pollItems(() => chat.approvals(), decide));
      else if (script === scripts[0] && kind === 'waiting')
        runInBackground(pollItems(() => chat.listPendingCalls(), runClientTool));
      if (random.chance(0.1)) {
        await delay(random.between(0, 1_000));
        record.actions.push('stop');
        await callWithRetries(() => chat.stop());
      }
      await (random.chance(0.25) ? delay(random.between(0, 800)) : ended);
    }
    await Promise.all(turnEnds);
    // Leaves time for most background calls to end. Closing withdraws the rest.
    if (kind === 'approvals' || kind === 'waiting') await delay(1_000);
  }

  await sendMessages().catch(recordError);
  if (!once) await callWithRetries(() => chat.close()).catch(recordError);
  closed = true;
  while (backgroundTasks.length > 0) await backgroundTasks.pop();
  record.finished = true;
}
