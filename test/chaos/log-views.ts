import type { Entry } from '../../src/core/log';
import { getToolCalls } from '../../src/core/messages';

const BACKGROUND_RESULT =
  /call with (?:approval )?id (\S+) (?:is settled|has an update)\..*?instructions: (.*)$/s;

export const getReplies = (log: Entry[]) => log.filter(({ message }) => message?.role === 'assistant');
export const getTurnEnds = (log: Entry[]) => log.filter(({ type }) => type === 'turn-end');
export const getResolutions = (log: Entry[]) => log.flatMap(({ resolution }) => resolution ?? []);
export const getOutcome = (result) => result?.error?.error_type ?? (result ? 'done' : 'unanswered');

const summarizeResult = (result) => ({ outcome: getOutcome(result), data: result.data, error: result.error });

/** Each turn's entries, the last of which is its end. */
export function splitTurns(log: Entry[]): Entry[][] {
  const ends = log.flatMap(({ type }, position) => (type === 'turn-end' ? position + 1 : []));
  return ends.map((end, turn) => log.slice(ends[turn - 1] ?? 0, end));
}

/**
 * Returns each call with its result count and final outcome. A background call's outcome is in a later turn.
 */
export function getCalls(log: Entry[]) {
  const calls = new Map();
  /** By the id of an approval or a pending call. */
  const byKey = new Map();
  const plans = new Map();
  let userMessages = 0;
  let turnIndex = 0;
  for (const { type, message, approval, id, decision, call: pending, callId } of log) {
    if (type === 'turn-end') turnIndex++;
    if (type === 'approval-requested') byKey.set(approval.id, calls.get(approval.callId));
    if (type === 'approval-decided' && byKey.get(id)) byKey.get(id).decision = decision.outcome;
    if (type === 'call-suspended') {
      const call = calls.get(pending.callId);
      byKey.set(pending.id, call);
      call.suspensionCount++;
      call.isBackground = pending.background;
    }
    if (type === 'call-resumed') calls.get(callId).resumptionCount++;
    if (message?.role === 'assistant') {
      for (const { id, name, arguments: text } of getToolCalls(message)) {
        const { op, plan_id: planId } = JSON.parse(text);
        const plan = plans.get(planId);
        const confirmed = plan && userMessages > plan.userMessages;
        const counts = { answers: 0, suspensionCount: 0, resumptionCount: 0, updateCount: 0 };
        calls.set(id, { id, name, op: op ?? plan?.op, confirmed, turnIndex, ...counts });
      }
    }
    if (message?.role === 'tool') {
      const call = calls.get(message.callId);
      call.answers++;
      Object.assign(call, summarizeResult(message.result));
      if (call.name === 'plan_move') plans.set(call.id, { op: call.op, userMessages });
    }
    if (message?.role === 'user') {
      const [, key, result] = (message.note && BACKGROUND_RESULT.exec(message.text)) || [];
      if (key) Object.assign(byKey.get(key), summarizeResult(JSON.parse(result)));
      if (key && byKey.get(key).suspensionCount > 0) byKey.get(key).updateCount++;
      if (!message.note) userMessages++;
    }
  }
  return [...calls.values()];
}
