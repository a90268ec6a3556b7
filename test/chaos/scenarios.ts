import { FAILURE_MODES, type FailureMode } from './backend';
import { createSeededRandom, type SeededRandom } from './seeded-random';

export interface Call {
  name: string;
  args: { op: string; ms: number; failures?: FailureMode[] } | { message: string } | { plan_id: string };
}

/** What the model does about one message: a reply with calls for each step, and then an answer. */
export interface Script {
  /** Appears in the message as `<id>`, and is also the request id. */
  id: string;
  steps: Call[][];
  /** The scripts of its subagents. */
  delegated: Script[];
}

export interface Scenario {
  id: string;
  kind: string;
  agent: string;
  api: string;
  stream: boolean;
  /** The agent has `quick: true`. */
  quick: boolean;
  /** A run of one turn, and not a conversation. */
  once: boolean;
  scripts: Script[];
}

export const APIS = ['anthropic', 'responses', 'chat'];
export const GATED_TOOLS = ['refund', 'wire', 'ship'];
export const IDEMPOTENT_TOOLS = ['sync', 'upsert', 'shop_update'];
export const RECONCILED_TOOLS = ['charge', 'upsert'];
const UNGATED_EFFECT_TOOLS = ['pay', 'print', 'post', 'charge', 'shop_order', ...IDEMPOTENT_TOOLS];
/** A callback, a background callback, a client tool and a workflow tool. */
const WAITING_TOOLS = ['book', 'dispatch', 'sign', 'fulfil'];
export const EFFECT_TOOLS = [...UNGATED_EFFECT_TOOLS, ...WAITING_TOOLS, ...GATED_TOOLS, 'move'];

const UNGATED_TOOLS = ['look', 'look', 'peek', 'pay', ...UNGATED_EFFECT_TOOLS];
const GATED = ['refund', 'refund', 'ship', 'ship', 'wire', 'pay'];

function call(random: SeededRandom, name: string, op: string): Call {
  const failures = random.chance(0.2) ? random.times(1, 3, () => random.pick(FAILURE_MODES)) : undefined;
  return { name, args: { op, ms: random.pick([0, 20, 100, 400, 1_500]), failures } };
}

const createScriptGenerator =
  (tools: string[], minSteps = 1, maxSteps = 2) =>
  (random: SeededRandom, id: string): Script => ({
    id,
    delegated: [],
    steps: random.times(minSteps, maxSteps, (step) =>
      random.times(1, 2, (index) => call(random, random.pick(tools), `${id}:${step}.${index}`)),
    ),
  });

/** The model tries each plan too early, then twice at once, and then once more. */
function generatePlanScript(random: SeededRandom, id: string, turn: number): Script {
  const move = { name: 'move', args: { plan_id: 'latest' } };
  const steps = turn % 2 === 0 ? [[call(random, 'plan_move', `${id}:0.0`)], [move]] : [[move, move], [move]];
  return { id, steps, delegated: [] };
}

/** Two siblings start with the same write. */
function generateSubagentScript(random: SeededRandom, id: string): Script {
  const sharedWrite = call(random, random.pick(UNGATED_EFFECT_TOOLS), `${id}:shared`);
  const delegated = [0, 1].map((index) => {
    const script = createScriptGenerator([...UNGATED_TOOLS, 'refund'], 1, 1)(random, `${id}-${index}`);
    return { ...script, steps: [[sharedWrite, ...script.steps[0]]] };
  });
  const calls = delegated.map((script) => ({ name: 'helper', args: { message: `<${script.id}>` } }));
  return { id, delegated, steps: [calls, [call(random, 'pay', `${id}:1.0`)]] };
}

/** `share` is out of 20. No turns means a run. */
const KINDS = {
  run: { share: 4, agent: 'clerk', script: createScriptGenerator(UNGATED_TOOLS, 1, 1) },
  waiting: {
    share: 3,
    agent: 'dispatcher',
    turns: [1, 3],
    script: createScriptGenerator([...WAITING_TOOLS, 'book', 'pay'], 1, 1),
  },
  cap: { share: 1, agent: 'clerk', script: createScriptGenerator(UNGATED_TOOLS, 6, 6) },
  chat: { share: 2, agent: 'clerk', turns: [2, 5], script: createScriptGenerator(UNGATED_TOOLS, 0, 1) },
  approvals: { share: 3, agent: 'clerk', turns: [1, 2], script: createScriptGenerator(GATED, 1, 1) },
  plans: { share: 1, agent: 'clerk', turns: [2, 2], script: generatePlanScript },
  budget: { share: 1, agent: 'thrifty', turns: [2, 2], script: createScriptGenerator(UNGATED_TOOLS, 2, 6) },
  fallback: { share: 2, agent: 'backed', script: createScriptGenerator(UNGATED_TOOLS, 1, 1) },
  subagents: { share: 2, agent: 'lead', turns: [1, 1], script: generateSubagentScript },
  long: { share: 1, agent: 'reader', turns: [2, 2], script: createScriptGenerator(['dump'], 2, 2) },
};
const WEIGHTED_KINDS = Object.entries(KINDS).flatMap(([kind, { share }]) => Array(share).fill(kind));

/** Every 20 conversations hold each kind in its share. Every second group of 20 is `quick`, or all with `allQuick`. */
export function generateScenario(seed: number, index: number, allQuick = false): Scenario {
  const quick = allQuick || Math.floor(index / WEIGHTED_KINDS.length) % 2 === 1;
  const kind = createSeededRandom(seed, 'deck', Math.floor(index / WEIGHTED_KINDS.length)).shuffle(
    WEIGHTED_KINDS,
  )[index % WEIGHTED_KINDS.length];
  const { agent, turns, script } = KINDS[kind];
  const id = `c${index}`;
  const random = createSeededRandom(seed, id);
  const [min, max] = turns ?? [1, 1];
  return {
    id,
    kind,
    agent: quick ? `quick_${agent}` : agent,
    quick,
    api: random.pick(APIS),
    stream: random.chance(0.2),
    once: !turns,
    scripts: random.times(min, max, (turn) => script(random, `${id}-${turn}`, turn)),
  };
}
