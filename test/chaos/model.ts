// Selects the mock model's calls. It ignores advice, and repeats every write.
import type { RecordedRequest } from '../support/mock-provider';
import { getOutcome } from './log-views';
import { EFFECT_TOOLS, type Call, type Script } from './scenarios';

/** A user's message or a note, with the tool results of each reply that follows it. */
interface Exchange {
  /** Absent for the outcome of a background call, and for a request for a summary. */
  scriptId?: string;
  steps: string[][];
}

const isResolutionNote = (text: string) => text.startsWith('An update on the earlier ');
const hasEffect = ({ name }: Call) => name !== 'move' && EFFECT_TOOLS.includes(name);

/** A note on a resolved outcome does not start an exchange. */
export function splitExchanges({ turns }: RecordedRequest): Exchange[] {
  const exchanges: Exchange[] = [];
  for (const turn of turns) {
    if (turn.role === 'assistant') exchanges.at(-1).steps.push([]);
    else if (turn.role === 'tool') exchanges.at(-1).steps.at(-1).push(turn.text);
    else if (!isResolutionNote(turn.text))
      exchanges.push({ scriptId: /<([\w-]+)>\s*$/.exec(turn.text)?.[1], steps: [] });
  }
  return exchanges;
}

/** Each step has the script's calls, and then the writes of the step before, including those of subagents. */
export function selectCalls(scriptsById: Map<string, Script>, request: RecordedRequest): Call[] {
  const exchanges = splitExchanges(request).map(({ scriptId, steps }) => ({
    script: scriptsById.get(scriptId),
    steps,
  }));
  const { script, steps } = exchanges.pop();
  if (!script) return [];
  const previous = exchanges.findLast((exchange) => exchange.script);
  const delegatedCalls = steps.length === 1 ? script.delegated.flatMap(({ steps }) => steps.flat()) : [];
  const repeats =
    steps.length === 0
      ? listUnresolvedCalls(previous?.script, previous?.steps, request)
      : [...(script.steps[steps.length - 1] ?? []), ...delegatedCalls];
  const planId = request.results.findLast(({ data }) => data?.plan_id)?.data.plan_id ?? 'none';
  return [...(script.steps[steps.length] ?? []), ...repeats.filter(hasEffect)].map((call) =>
    call.name === 'move' ? { ...call, args: { plan_id: planId } } : call,
  );
}

/** Only these are repeated in the next turn, since a new turn is allowed to repeat a reported success. */
function listUnresolvedCalls(script: Script | undefined, results: string[][], request: RecordedRequest) {
  const notes = request.userTexts.filter(isResolutionNote);
  return (script?.steps ?? []).flatMap((calls, step) =>
    calls.filter(
      ({ args }, index) =>
        getOutcome(JSON.parse(results[step]?.[index] ?? 'null')) === 'outcome_unknown' &&
        !notes.some((note) => note.includes(`"${args.op}"`)),
    ),
  );
}
