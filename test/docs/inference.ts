// Compiled with the samples, against the built declarations. Never run.
import { tool as aiSdkTool } from 'ai';
import { fromAiSdkTools } from 'perdure/ai-sdk';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { anthropic, defineAgent, definePlannedTool, defineTool, jsonSchema } from 'perdure';
import { connect } from 'perdure/client';
import { runTool } from 'perdure/testing';
import { runAgent } from 'perdure/workflows';
import * as v from 'valibot';
import { z } from 'zod';

/** Unlike an assignment, it is not satisfied by `any`. */
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function expectType<Actual>(value: Actual): {
  is<Expected>(...proof: Same<Actual, Expected> extends true ? [] : [never]): void;
};

const model = anthropic('claude-sonnet-5-6');
const context = z.object({ tenant: z.string(), seats: z.number().default(1) });
const named = { name: 'tool', description: 'Use it.' };

const lookUp = defineTool({
  ...named,
  context,
  input: z.object({ id: z.string().transform(Number), limit: z.number().default(5) }),
  output: z.object({ due: z.date() }),
  approval: { when: (input) => (expectType(input.id).is<number>(), true) },
  run(input, run) {
    expectType(input).is<{ id: number; limit: number }>();
    expectType(run.context).is<{ tenant: string; seats: number }>();
    // @ts-expect-error -- the check itself can fail
    expectType(input.id).is<string>();
    return { due: new Date() };
  },
});

// @ts-expect-error -- the result does not match `output`
defineTool({ ...named, input: z.object({}), output: z.object({ n: z.number() }), run: () => ({ n: '1' }) });
// @ts-expect-error -- not a duration
defineTool({ ...named, input: z.object({}), timeout: 'soon', run: () => 1 });

const called = await runTool(lookUp, { id: '1' }, { context: { tenant: 'acme', seats: 2 } });
if (called.success) expectType(called.data).is<{ due: string }>();
// @ts-expect-error -- it takes what a model would write, from before the transform
await runTool(lookUp, { id: 1 });

definePlannedTool({
  plan: { ...named, input: z.object({ to: z.string() }), run: ({ to }) => ({ to, at: new Date() }) },
  commit: { ...named, run: (plan) => expectType(plan).is<{ to: string; at: string }>() },
});

const agent = defineAgent({
  name: 'agent',
  model,
  context,
  instructions: ({ seats }) => (expectType(seats).is<number>(), ''),
  tools: [lookUp],
  output: z.object({ topic: z.enum(['a', 'b']), at: z.iso.date().transform((text) => new Date(text)) }),
});
// @ts-expect-error -- the tool needs more context than the agent has
defineAgent({ name: 'agent', model, context: z.object({ tenant: z.string() }), tools: [lookUp] });

type Output = { topic: 'a' | 'b'; at: string };
const client = await connect();
const options = { context: { tenant: 'acme' } };
expectType((await client.run(agent, 'Hi', options)).output).is<Output | undefined>();
expectType(await client.extract(agent, 'Hi', options)).is<Output>();
expectType((await (await client.conversation(agent, 'id', options).send('Hi')).result()).output).is<
  Output | undefined
>();
expectType((await runAgent<typeof agent>('agent', 'Hi', options)).output).is<Output | undefined>();
// @ts-expect-error -- the context lacks its tenant
await client.run(agent, 'Hi', { context: { seats: 2 } });
// @ts-expect-error -- by name, the output is plain JSON
void (await client.run('agent', 'Hi')).output.topic;

const pay = aiSdkTool({
  inputSchema: z.object({ amount: z.number() }),
  async *execute({ amount }) {
    yield { paid: amount };
  },
});
const [adaptedPay] = fromAiSdkTools(
  { pay },
  { overrides: { pay: { key: (input) => (expectType(input).is<{ amount: number }>(), 'key') } } },
);
expectType(adaptedPay!.name).is<'pay'>();
void runTool(adaptedPay!, { amount: 1 }).then(
  (result) => result.success && expectType(result.data.paid).is<number>(),
);
// @ts-expect-error -- there is no such tool
fromAiSdkTools({ pay }, { overrides: { refund: {} } });

const valibotTool = defineTool({
  ...named,
  input: toStandardJsonSchema(v.object({ id: v.pipe(v.string(), v.transform(Number)) })),
  output: jsonSchema<{ total: number }>({ type: 'object' }),
  run: ({ id }) => (expectType(id).is<number>(), { total: id }),
});
const valibotResult = await runTool(valibotTool, { id: '1' });
if (valibotResult.success) expectType(valibotResult.data).is<{ total: number }>();

const arkAgent = defineAgent({
  name: 'ark',
  model,
  context: type({ tenant: 'string' }),
  output: type({ score: 'number' }),
  instructions: ({ tenant }) => (expectType(tenant).is<string>(), tenant),
});
const arkClient = await connect();
expectType(await arkClient.extract(arkAgent, 'Go', { context: { tenant: 'a' } })).is<{ score: number }>();
const arkTurn = await runAgent<typeof arkAgent>('ark', 'Go', { context: { tenant: 'a' } });
expectType(arkTurn.output).is<{ score: number } | undefined>();
// @ts-expect-error -- the context does not match
await runAgent<typeof arkAgent>('ark', 'Go', { context: { tenant: 1 } });
