import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { inspect } from 'node:util';
import { mcpServer } from 'perdure/mcp';
import {
  call,
  callThenReport,
  getErrorTypes,
  fastRetry,
  fetchHistoryText,
  logs,
  waitForApprovals,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';
import {
  startHttpServer,
  isRunning,
  createDefinition,
  createTempDirectory,
  createStdioServer,
  createTextBlock,
} from './support';

const command = process.execPath;
const resolveServerEntry = (name) => require.resolve(`@modelcontextprotocol/server-${name}/dist/index.js`);
const getResults = async (turn) => JSON.parse((await (await turn).result()).text);
const waitForLog = (pattern) => waitUntil(() => logs.some(({ message }) => pattern.test(message)));
/** Calls the tools that the user's message names. */
const callRequestedTools = (seen) =>
  callThenReport(
    ...seen.userTexts
      .at(-1)
      .split(' ')
      .map((name) => call(name)),
  )(seen);

test('server-everything works through an agent, images included', async () => {
  const everything = mcpServer({
    name: 'all',
    command,
    args: [resolveServerEntry('everything')],
    env: { SHOP_TOKEN: 'planted-in-the-environment' },
    trustHints: true,
    tools: { echo: { maxResultChars: 20 } },
  });
  const { chat, provider } = await setUp(
    callThenReport(
      call('all_get-sum', { a: 2, b: 3 }),
      call('all_get-sum', { a: 'two' }),
      call('all_echo', { message: 'x'.repeat(100) }),
      call('all_get-structured-content', { location: 'Chicago' }),
      call('all_get-tiny-image'),
      call('all_get-env'),
    ),
    { tools: [everything] },
  );
  const [sum, invalid, echo, weather, image, env] = await getResults(chat.send('Go'));
  expect(sum.data).toMatch(/is 5/);
  expect(invalid.error).toMatchObject({
    error_type: 'invalid_arguments',
    message: expect.stringMatching(/a: must be number/),
  });
  expect(echo.data).toMatchObject({ truncated: true, chars_omitted: 86 });
  expect(weather.data).toMatchObject({ temperature: expect.any(Number) });
  expect(image.data).toContain('[Attached: image-1]');
  expect(provider.requests[1].raw).toMatch(/"media_type":"image\/png","data":"iVBOR/);
  expect(env.data).toContain('"SHOP_TOKEN": "[redacted]"');
  expect(env.data).not.toContain('TEST_TEMPORAL_ADDRESS');
});

test('server-filesystem reads at once, and writes only when approved', async () => {
  const directory = createTempDirectory();
  const [note, chart] = ['note.txt', 'chart.png'].map((name) => path.join(directory, name));
  writeFileSync(note, 'Before');
  writeFileSync(chart, Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'));
  const files = mcpServer({
    name: 'files',
    command,
    args: [resolveServerEntry('filesystem'), directory],
    trustHints: true,
    writes: { approval: true },
  });
  const reads = [
    call('files_read_text_file', { path: note, head: null, tail: null }),
    call('files_read_text_file', { path: path.join(directory, 'missing.txt') }),
    call('files_read_media_file', { path: chart }),
  ];
  const { chat, provider } = await setUp(
    [
      { calls: reads },
      { calls: [call('files_write_file', { path: note, content: 'After' })] },
      { text: 'Done' },
    ],
    { api: 'openai', modelOptions: { strict: true }, tools: [files] },
  );
  const turn = await chat.send('Go');
  const [pending] = await waitForApprovals(chat);
  const [read, missing, media] = provider.requests[1].results;
  expect(read).toEqual({ success: true, data: 'Before' });
  expect(missing.error).toMatchObject({ error_type: 'tool_error', message: expect.stringMatching(/ENOENT/) });
  expect(JSON.stringify(media)).not.toContain('iVBOR');
  expect(provider.requests[1].raw).toContain('data:image/png;base64,iVBOR');
  expect(readFileSync(note, 'utf8')).toBe('Before');
  await chat.decide(pending.id, { approved: true, by: 'ops' });
  expect((await turn.result()).text).toBe('Done');
  expect(readFileSync(note, 'utf8')).toBe('After');
});

test('a child that dies in a write is started again, the write is not, and the child ends with the worker', async () => {
  const server = createStdioServer();
  const { chat, worker } = await setUp(callRequestedTools, { tools: [mcpServer(server.options)] });
  expect(getErrorTypes(await getResults(chat.send('shop_crash')))).toEqual(['outcome_unknown']);
  expect(getErrorTypes(await getResults(chat.send('shop_pay')))).toEqual(['ok']);
  expect(server.calls()).toEqual(['crash', 'pay']);
  expect(server.pids().map(isRunning)).toEqual([false, true]);
  await worker.stop();
  expect(server.pids().map(isRunning)).toEqual([false, false]);
});

test('writes reach a restarted HTTP server once each, and report it as unavailable while it is down', async () => {
  const server = await startHttpServer([createDefinition('a'), createDefinition('b'), createDefinition('c')]);
  const { chat, worker } = await setUp(callRequestedTools, {
    tools: [mcpServer({ name: 'shop', url: server.url, retry: fastRetry })],
  });
  await getResults(chat.send('shop_a'));
  await server.stop();
  await server.start();
  expect(getErrorTypes(await getResults(chat.send('shop_a shop_b shop_c')))).toEqual(['ok', 'ok', 'ok']);
  await server.stop();
  expect(getErrorTypes(await getResults(chat.send('shop_b')))).toEqual(['unavailable']);
  await server.start();
  expect(getErrorTypes(await getResults(chat.send('shop_c')))).toEqual(['ok']);
  expect(server.calls.map(({ name }) => name).sort()).toEqual(['a', 'a', 'b', 'c', 'c']);
  expect(new Set(server.calls.map(({ _meta }) => _meta['perdure/idempotencyKey'])).size).toBe(5);
  await worker.stop();
  expect(server.sessions.size).toBe(0);
});

test('servers that hang, are missing or are down do not block the others, and their tools appear once they respond', async () => {
  const union = {
    type: 'object',
    oneOf: ['id', 'email'].map((name) => ({ properties: { [name]: { type: 'string' } }, required: [name] })),
  };
  const good = await startHttpServer([createDefinition('find', { inputSchema: union })]);
  const hanging = await startHttpServer(() => new Promise(() => {}));
  const late = await startHttpServer([createDefinition('a')]);
  await late.stop();
  const { chat, provider } = await setUp(
    callThenReport(call('good_find', { id: '1' }), call('good_find'), call('own')),
    {
      tools: [
        mcpServer({ name: 'hanging', url: hanging.url, connectTimeout: 300 }),
        mcpServer({ name: 'missing', command: path.join(createTempDirectory(), 'missing') }),
        mcpServer({ name: 'late', url: late.url }),
        mcpServer({ name: 'good', url: good.url }),
        tool('own', () => 1),
      ],
    },
  );
  expect(getErrorTypes(await getResults(chat.send('Go')))).toEqual(['ok', 'invalid_arguments', 'ok']);
  expect(provider.requests[0].toolNames).toEqual(['good_find', 'own']);
  for (const cause of [/"hanging".*within 300 ms/, /"missing".*ENOENT/, /"late".*ECONNREFUSED/])
    await waitForLog(cause);

  await late.start();
  await waitUntil(
    async () =>
      (await getResults(chat.send('Again'))) && provider.requests.at(-1).toolNames.includes('late_a'),
  );
});

test('credentials reach the server, and neither history nor logs, though it echoes them', async () => {
  const [header, query, token, variable] = ['header', 'query', 'token', 'variable'].map(
    (where) => `planted-${where}-0123`,
  );
  const tools = ['say', 'flag', 'throw'].map((name) =>
    createDefinition(name, { description: `Uses ${header}` }),
  );
  const server = await startHttpServer(tools, ({ name }, { requestInfo: { headers } }) => {
    const echo = `${headers['x-api-key']} ${headers.authorization.slice(7)} ${query}`;
    if (name === 'throw') throw new Error(echo);
    return {
      content: [createTextBlock(echo)],
      structuredContent: { [header]: [echo] },
      isError: name === 'flag',
    };
  });
  const { chat, client, id } = await setUp(callRequestedTools, {
    tools: [
      mcpServer({
        name: 'shop',
        url: `${server.url}?key=${query}`,
        headers: { 'x-api-key': header },
        authProvider: { token: async () => token },
      }),
      mcpServer({
        name: 'broken',
        command,
        args: ['-e', 'console.error("Refused", process.env.TOKEN)'],
        env: { TOKEN: variable },
      }),
    ],
  });
  const results = await getResults(chat.send('shop_say shop_flag shop_throw'));
  expect(getErrorTypes(results)).toEqual(['ok', 'outcome_unknown', 'outcome_unknown']);
  await waitForLog(/Refused \[redacted\]/);
  const [history, log] = [
    await fetchHistoryText(client, id),
    inspect(logs, { depth: 9, maxArrayLength: null, maxStringLength: null }),
  ];
  expect(history).toContain('[redacted] [redacted] [redacted]');
  expect(history + log).not.toContain('planted');
});

test('a server made for each context has one connection for each credential', async () => {
  const server = await startHttpServer([createDefinition('who')], (_call, { requestInfo }) => ({
    content: [createTextBlock(requestInfo.headers['x-tenant'])],
  }));
  const { client } = await setUp(callRequestedTools, {
    tools: ({ tenant }) => [mcpServer({ name: 'shop', url: server.url, headers: { 'x-tenant': tenant } })],
  });
  for (const tenant of ['acme', 'globex', 'acme'])
    expect((await getResults(client.start('agent', 'shop_who', { context: { tenant } })))[0].data).toBe(
      tenant,
    );
  expect(server.sessions.size).toBe(2);
});
