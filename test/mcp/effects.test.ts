import { mcpServer } from 'perdure/mcp';
import { call, fastRetry, getErrorTypes, setUp } from '../support/harness';
import { createDefinition, createTextBlock, startHttpServer } from './support';

const timedOut = () => ({ isError: true, content: [createTextBlock('Upstream request timed out')] });
const callThreeTimes = (seen) =>
  seen.step < 3 ? { calls: [call('shop_pay')] } : { text: JSON.stringify(seen.results) };

async function runAgent(server, options, script = callThreeTimes) {
  const tools = [mcpServer({ name: 'shop', url: server.url, retry: fastRetry, ...options })];
  const { client } = await setUp(script, { tools });
  return JSON.parse((await client.run('agent', 'Pay')).text);
}
const countActions = ({ calls }) => new Set(calls.map(({ _meta }) => _meta['perdure/idempotencyKey'])).size;

test.each(['write', 'idempotent'])('isError from a %s tool is an unknown outcome', async (effect) => {
  const server = await startHttpServer([createDefinition('pay')], timedOut);
  const [{ error }] = await runAgent(server, { effect });
  expect(error).toMatchObject({
    error_type: 'outcome_unknown',
    message: expect.stringContaining('Upstream request timed out'),
  });
  expect([countActions(server), server.calls.length]).toEqual([1, effect === 'write' ? 1 : 3]);
});

test.each([{ effect: 'read' }, { trustErrors: true }, { tools: { pay: { trustErrors: true } } }])(
  'with %j, isError is an ordinary error',
  async (options) => {
    const server = await startHttpServer([createDefinition('pay')], timedOut);
    expect(getErrorTypes(await runAgent(server, options))).toEqual([
      'tool_error',
      'tool_error',
      'tool_error',
    ]);
  },
);

test('an MCP tool takes reconcile and repeatable', async () => {
  const server = await startHttpServer([createDefinition('pay')], timedOut);
  const pay = { reconcile: () => ({ status: 'applied', data: 'Paid' }) };
  const results = await runAgent(server, { writes: { repeatable: true }, tools: { pay } });
  expect(results.map(({ data }) => data)).toEqual(['Paid', 'Paid', 'Paid']);
});

test('an idempotent call that commits before its server stops has an unknown outcome', async () => {
  const server = await startHttpServer([createDefinition('pay')], () => new Promise(() => server.stop()));
  let restarted;
  const restartThenCall = async (seen) => {
    if (seen.step > 0) await (restarted ??= server.start());
    return callThreeTimes(seen);
  };
  const results = await runAgent(server, { effect: 'idempotent' }, restartThenCall);
  expect([results[0].error.error_type, countActions(server)]).toEqual(['outcome_unknown', 1]);
});
