import { WorkflowClient } from '@temporalio/client';
import { defineAgent, defineSubagent } from 'perdure';
import { mcpServer } from 'perdure/mcp';
import { scriptedModel } from 'perdure/testing';
import { z } from 'zod';
import { PerdureError } from '../../src/core/errors';
import { generateKey } from '../encryption/support';
import { createDefinition, createTextBlock, startHttpServer } from '../mcp/support';
import {
  afterTest,
  call,
  callThenReport,
  createTaskQueue,
  expectRunsReplay,
  fetchHistoryText,
  fetchRuns,
  getErrorTypes,
  getToolResults,
  setUp,
  startMockProvider,
  tool,
  waitUntil,
} from '../support/harness';

const LONG_TEXT = `${'x'.repeat(20_000)}needle`;
const searchResult = (resultId, search = 'needle') => call('read_result', { result_id: resultId, search });
const getOffsets = (results) => results.map(({ data, error }) => error ?? data.matches[0]?.offset);

/** Makes `calls`, searches each result, and reports the searches. */
const callThenSearch =
  (...calls) =>
  ({ step, lastResults }) =>
    step === 1
      ? { calls: lastResults.map(({ data }) => searchResult(data.result_id)) }
      : callThenReport(...calls)({ step, lastResults });

async function listSegmentIds(client, id) {
  const query = `WorkflowId STARTS_WITH '${id}/segment/'`;
  return Array.fromAsync(client.temporal.workflow.list({ query }), ({ workflowId }) => workflowId);
}

test.each(['anthropic', 'openai', 'compatible'])('%s accepts read_result', async (api) => {
  const tools = [tool('list', () => LONG_TEXT, { input: z.object({}) })];
  const { client } = await setUp(callThenSearch(call('list')), { api, tools, resultPaging: true });
  expect(getOffsets(JSON.parse((await client.run('agent', 'Find')).text))).toEqual([20_000]);
});

test('row 1,999 of a 10 MB result is read in two calls, stays out of the history, and is erased', async () => {
  const rows = Array.from({ length: 2_000 }, (_, id) => ({ id, text: 'x'.repeat(5_000), total: 3 * id }));
  const output = z.array(z.object({ id: z.number(), text: z.string(), total: z.number() }));
  const { chat, client, id, provider } = await setUp(
    ({ step, results: [list, found] }) =>
      [
        () => ({ calls: [call('list')] }),
        () => ({ calls: [searchResult(list.data.result_id, '{"id":1999,')] }),
        () => ({
          calls: [
            call('read_result', { result_id: list.data.result_id, offset: found.data.matches[0].offset }),
          ],
        }),
        () => ({ text: 'Found' }),
      ][step](),
    { tools: [tool('list', () => rows, { output })], resultPaging: true },
  );
  await (await chat.send('Find')).result();
  const [list, , page] = provider.requests.at(-1).results;
  expect(list.data.chars_omitted).toBe(JSON.stringify(rows).length - 8_000);
  expect(page.data).toMatchObject({ content: `${JSON.stringify(rows[1_999])}]`, next_offset: null });
  expect((await fetchRuns(client, id))[0].bytes).toBeLessThan(50_000);

  await waitUntil(async () => (await listSegmentIds(client, id)).length === 12);
  await chat.delete();
  await waitUntil(async () => (await listSegmentIds(client, id)).length === 0);
});

test('the results of quick, write and MCP tools, of reconcile and of a subagent can be searched', async () => {
  const server = await startHttpServer([createDefinition('list')], () => ({
    content: [createTextBlock(`1${LONG_TEXT}`)],
  }));
  const names = ['quick', 'shop_list', 'write', 'crash'];
  const provider = await startMockProvider(
    callThenSearch(...names.map((name) => call(name)), call('writer', { message: 'Write' })),
  );
  const writer = defineAgent({ name: 'writer', model: scriptedModel([`4444${LONG_TEXT}`]) });
  const tools = [
    tool('quick', () => LONG_TEXT, { quick: true }),
    mcpServer({ name: 'shop', url: server.url, effect: 'read' }),
    tool('write', () => [LONG_TEXT], { effect: 'write' }),
    tool('crash', () => Promise.reject(new Error('Disconnected')), {
      effect: 'write',
      reconcile: () => ({ status: 'applied', data: `333${LONG_TEXT}` }),
    }),
    defineSubagent({ agent: writer, description: 'Use to write.' }),
  ];
  const { client, work, taskQueue: id } = await createTaskQueue();
  await work([
    writer,
    defineAgent({ name: 'agent', model: provider.anthropic(), tools, resultPaging: true }),
  ]);
  const { text } = await client.run('agent', 'Find', { id });
  expect(getOffsets(JSON.parse(text))).toEqual([20_000, 20_001, 20_002, 20_003, 20_004]);
  await expectRunsReplay(client, id);
});

test('a forged id, the id of another conversation and an offset past the end are tool errors', async () => {
  const { chat, client, provider } = await setUp(
    (seen) => callThenReport(...JSON.parse(seen.userTexts.at(-1)))(seen),
    { tools: [tool('list', () => LONG_TEXT), tool('nulls', () => '\0'.repeat(30_000))], resultPaging: true },
  );
  const send = async (...calls) => JSON.parse((await (await chat.send(JSON.stringify(calls))).result()).text);
  const [listId, nullsId] = (await send(call('list'), call('nulls'))).map(({ data }) => data.result_id);
  const results = await send(
    searchResult('../result_1'),
    call('read_result', { result_id: listId, offset: 20_007 }),
    call('read_result', { result_id: nullsId, limit: 1_000_000 }),
  );
  expect(getErrorTypes(results)).toEqual(['result_not_found', 'invalid_arguments', 'ok']);
  expect(results[2].data).toMatchObject({ content: '\0'.repeat(20_000), next_offset: 20_000 });
  await client.run('agent', JSON.stringify([searchResult(listId)]));
  expect(getErrorTypes(provider.requests.at(-1).results)).toEqual(['result_not_found']);
});

test('an id is usable after two compactions, continue-as-new, a worker restart and retry()', async () => {
  let stepCount = 0;
  let isRestarted = false;
  const { client, id, agent, worker, work, provider } = await setUp(
    (seen) => {
      if (seen.system.includes('running summary')) return { text: 'No ids here.' };
      if (stepCount++ === 0) return { calls: [call('list')] };
      if (stepCount < 12) return { calls: [call('fill')] };
      if (!isRestarted) return { error: { status: 401 } };
      if (seen.lastResults[0]?.data.matches) return { text: JSON.stringify(seen.lastResults) };
      return { calls: [searchResult(/(result_\w+): list \{\}/.exec(seen.userTexts[0])[1])] };
    },
    {
      tools: [tool('list', () => LONG_TEXT), tool('fill', () => 'y'.repeat(7_000), { quick: true })],
      resultPaging: true,
      maxIterations: 30,
      modelOptions: { contextWindow: 10_000 },
      workerOptions: { rolloverEvents: 60 },
    },
  );
  expect((await client.run('agent', 'Find', { id })).status).toBe('failed');
  expect((await fetchRuns(client, id)).length).toBeGreaterThan(1);
  expect(provider.requests.filter(({ system }) => system.includes('running summary')).length).toBeGreaterThan(
    1,
  );
  await worker.stop();
  isRestarted = true;
  await work([agent]);
  const { text } = await (await client.conversation('agent', id).retry()).result();
  expect(getOffsets(JSON.parse(text))).toEqual([20_000]);
});

test('the stored text is redacted and encrypted', async () => {
  const apiKey = 'key-of-the-model';
  const encryptionKeys = generateKey('one');
  const provider = await startMockProvider(callThenSearch(call('list')));
  const { client, work, taskQueue: id } = await createTaskQueue({ encryptionKeys });
  const model = { ...provider.anthropic(), getSecrets: () => [apiKey] };
  const tools = [tool('list', () => ({ text: `${LONG_TEXT} ${apiKey}` }))];
  await work([defineAgent({ name: 'agent', model, tools, resultPaging: true })], { encryptionKeys });
  expect((await client.run('agent', 'Find', { id })).text).toContain('needle [redacted]');
  await waitUntil(async () => (await listSegmentIds(client, id)).length === 2);
  for (const segmentId of await listSegmentIds(client, id)) {
    const text = await fetchHistoryText(client, segmentId);
    expect(text).toContain('encryption-key-id');
    expect(text).not.toContain('needle');
  }
});

test('if the store fails, a write runs once and the model gets its truncated result', async () => {
  const run = jest.fn(() => {
    const spy = jest.spyOn(WorkflowClient.prototype, 'start').mockRejectedValue(new Error('Disk full'));
    afterTest(() => spy.mockRestore());
    return LONG_TEXT;
  });
  const tools = [tool('pay', run, { effect: 'write' })];
  const { client } = await setUp(callThenReport(call('pay')), { tools, resultPaging: true });
  const [{ data }] = JSON.parse((await client.run('agent', 'Pay')).text);
  expect(data).toEqual({
    truncated: true,
    note: expect.stringContaining('could not be stored'),
    chars_omitted: 12_006,
    content: 'x'.repeat(8_000),
  });
  expect(run).toHaveBeenCalledTimes(1);
});

test('past 20 MiB, the result and each page say what was stored', async () => {
  const tools = [tool('list', () => `${'x'.repeat(21_000_000)}needle`)];
  const { chat } = await setUp(callThenSearch(call('list')), { tools, resultPaging: true });
  await (await chat.send('Find')).result();
  const note = expect.stringContaining('Only its first 20971520 characters were stored');
  expect(getToolResults(await chat.transcript())).toMatchObject([
    { data: { note, chars_omitted: 20_992_006 } },
    { data: { note, matches: [], total_chars: 20_971_520 } },
  ]);
});

test('only resultPaging stores a result, and reserves the name read_result', async () => {
  const tools = [tool('read_result', () => LONG_TEXT)];
  const { client, work, agent } = await setUp(callThenReport(call('read_result')), { tools });
  const [{ data }] = JSON.parse((await client.run('agent', 'Read')).text);
  expect(Object.keys(data)).toEqual(['truncated', 'chars_omitted', 'content']);
  await expect(work([{ ...agent, resultPaging: true }])).rejects.toThrow(
    'resultPaging adds a tool named "read_result", and the agent has one already. Rename that tool.',
  );
});

test("an outage in a user's write named read_result is an unknown outcome, and is not repeated", async () => {
  const run = jest.fn().mockRejectedValueOnce(new PerdureError('blob_store_unavailable', 'It is down.'));
  const { chat } = await setUp(callThenReport(call('read_result')), {
    tools: [tool('read_result', run, { effect: 'write' })],
  });
  const { text } = await (await chat.send('Go')).result();
  expect(getErrorTypes(JSON.parse(text))).toEqual(['outcome_unknown']);
  expect(run).toHaveBeenCalledTimes(1);
});
