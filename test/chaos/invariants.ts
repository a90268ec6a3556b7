import { isDeepStrictEqual } from 'node:util';
import { getText } from '../../src/core/messages';
import { countTotalTokens } from '../../src/core/usage';
import { checkCompletions, checkSuspensionsEnd } from './completion-invariants';
import {
  checkAtMostOnce,
  checkReconciled,
  checkReportedOutcomes,
  checkResolutions,
} from './effect-invariants';
import limits from './limits.json';
import { getCalls, getTurnEnds, getReplies, splitTurns } from './log-views';
import type { Evidence } from './run';
import { GATED_TOOLS } from './scenarios';

const sum = (amounts: number[]) => amounts.reduce((total, amount) => total + amount, 0);
const asJson = (value) => JSON.parse(JSON.stringify(value));
const getLog = ({ conversations }: Evidence, id: string) =>
  conversations.find((conversation) => conversation.id === id)?.log ?? [];

function* checkOneTurnPerMessage(evidence: Evidence) {
  for (const { scenario, results } of evidence.callerRecords) {
    const log = getLog(evidence, scenario.id);
    for (const [requestId, receivedResults] of results) {
      const turnEnds = getTurnEnds(log).filter(({ requestIds }) => requestIds.includes(requestId));
      const messages = log.filter((entry) => entry.requestId === requestId);
      if (turnEnds.length !== 1 || messages.length !== 1)
        yield `${scenario.id}: ${requestId} has ${messages.length} messages and ${turnEnds.length} turns`;
      else if (
        receivedResults.some((result) => !isDeepStrictEqual(asJson(result), asJson(turnEnds[0].result)))
      )
        yield `${scenario.id}: a sender of ${requestId} was told another result than the turn's`;
    }
    const logged = log.filter(({ message }) => message?.role === 'user' && !message.note).length;
    if (logged > results.size) yield `${scenario.id} has ${logged} messages for ${results.size} accepted`;
  }
}

function* checkNoneStuck({ callerRecords, conversations }: Evidence) {
  for (const { scenario, finished } of callerRecords)
    if (!finished) yield `${scenario.id}: its caller still waits`;
  for (const { id, status } of conversations)
    if (!['COMPLETED', 'FAILED'].includes(status)) yield `${id} is ${status}`;
}

function* checkApprovals(evidence: Evidence) {
  const approvalTimes = new Map(evidence.callerRecords.flatMap((record) => [...record.approvalTimes]));
  for (const { tool, op, key, at, conversationId } of evidence.ledger) {
    const calls = () => getCalls(getLog(evidence, conversationId)).filter((call) => call.op === op);
    const approved = () =>
      approvalTimes.get(key) <= at && calls().some(({ decision }) => decision === 'approved');
    if (GATED_TOOLS.includes(tool) && !approved()) yield `${tool} ${op} happened without its approval`;
    if (tool === 'move' && !calls().some((call) => call.confirmed && mayHaveRun(call)))
      yield `${tool} ${op} happened before the user had replied to its plan`;
  }
}

const mayHaveRun = ({ outcome }) => outcome === 'done' || outcome === 'outcome_unknown';

/** Recounts replies, calls and provider tokens from the log, instead of trusting the turn's result. */
function* checkLimits({ conversations }: Evidence) {
  for (const { id, agent, log } of conversations) {
    const { maxIterations, budget = {} } = limits[agent?.replace(/^quick_/, '')] ?? {};
    const helpers = conversations.filter((other) => other.id.startsWith(`${id}/`));
    for (const turn of splitTurns(log)) {
      const { result, requestIds } = turn.at(-1);
      const isOurs = ({ message }) => requestIds.some((request) => message?.text?.startsWith(`<${request}-`));
      const whole = [...turn, ...helpers.flatMap((helper) => (helper.log.some(isOurs) ? helper.log : []))];
      const usage = {
        iterations: Math.max(result.iterations, getReplies(turn).length),
        toolCalls: Math.max(result.toolCalls, whole.filter((entry) => entry.durationMs >= 0).length),
        tokens: Math.max(countTotalTokens(result.usage), sum(getReplies(whole).map(({ tokens }) => tokens))),
      };
      for (const [dimension, limit] of Object.entries({ iterations: maxIterations, ...budget.turn }))
        if (usage[dimension] > limit) yield `${id}: a turn took ${usage[dimension]} ${dimension} of ${limit}`;
    }
    const cost = sum(getTurnEnds(log).map(({ result }) => result.usage.cost ?? 0));
    if (cost > budget.conversation?.cost) yield `${id} cost ${cost} of ${budget.conversation.cost}`;
  }
}

function* checkStreamedText(evidence: Evidence) {
  for (const { scenario, streamed } of evidence.callerRecords.filter(
    ({ streamed }) => streamed !== undefined,
  )) {
    const committed = getReplies(getLog(evidence, scenario.id)).map(({ message }) => getText(message));
    if (streamed !== committed.join(''))
      yield `${scenario.id} streamed "${streamed}" for "${committed.join('')}"`;
  }
}

function* checkUnexpectedErrors({ callerRecords, crashes }: Evidence) {
  yield* crashes;
  for (const { scenario, errors } of callerRecords) yield* errors.map((error) => `${scenario.id}: ${error}`);
}

/** Every injected fault is transient. */
function* checkNoTurnFailed({ conversations }: Evidence) {
  for (const { id, log } of conversations)
    for (const { status, error } of getTurnEnds(log).map(({ result }) => result))
      if (status === 'failed') yield `${id}: ${error.code}: ${error.message}`;
}

const INVARIANTS = {
  'Every accepted message has exactly one turn': checkOneTurnPerMessage,
  'No conversation is stuck': checkNoneStuck,
  'No turn fails': checkNoTurnFailed,
  'No effect happens twice': checkAtMostOnce,
  'No write happens without its approval': checkApprovals,
  'Every effect is reported as done or unknown': checkReportedOutcomes,
  'Every resolution is true': checkResolutions,
  'No outcome of a tool with reconcile is unknown': checkReconciled,
  'Every suspended call gets exactly one result': checkSuspensionsEnd,
  'At most one completion is accepted, and it stands': checkCompletions,
  'No cap or budget is passed': checkLimits,
  'The provider gets no invalid transcript': ({ refusals }: Evidence) => refusals,
  'Every history replays': ({ replay }: Evidence) => replay.errors,
  'Streamed text is the committed text': checkStreamedText,
  'No error is unexpected': checkUnexpectedErrors,
};

/** The violations of each invariant. */
export function checkInvariants(evidence: Evidence): Record<string, string[]> {
  return Object.fromEntries(Object.entries(INVARIANTS).map(([name, check]) => [name, [...check(evidence)]]));
}
