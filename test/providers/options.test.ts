import { AzureOpenAI } from 'openai';
import { anthropic, openai, openaiCompatible } from 'perdure';
import { ADAPTERS, ask, getFailure, serve, startMockProvider, useEnv } from './helpers';

const noTools = { tools: [] };

describe('credentials', () => {
  test("come from the vendors' variables, read at use", async () => {
    const provider = await startMockProvider(() => ({}));
    const models = [anthropic('claude-sonnet-5-6'), openai('gpt-6.2-sol')];
    useEnv({
      ANTHROPIC_BASE_URL: provider.url,
      ANTHROPIC_API_KEY: 'for-anthropic',
      OPENAI_BASE_URL: provider.url,
      OPENAI_API_KEY: 'for-openai',
    });
    for (const model of models) await ask(model);
    expect(provider.requests.map(({ headers }) => headers.authorization)).toEqual([
      'Bearer for-anthropic',
      'Bearer for-openai',
    ]);
  });

  test.each([
    ['anthropic', 'ANTHROPIC_API_KEY'],
    ['openai', 'OPENAI_API_KEY'],
  ] as const)('%s without a key names %s', async (adapter, variable) => {
    useEnv({});
    const model = (await startMockProvider([]))[adapter]({ apiKey: undefined });
    const message = expect.stringContaining(variable);
    expect(model.problems(noTools)).toEqual([{ kind: 'credentials', message }]);
    expect(await getFailure(model)).toMatchObject({ code: 'authentication', retryable: false, message });
  });

  test.each(ADAPTERS)("%s never sends one tenant's key for another", async (adapter) => {
    const provider = await startMockProvider(() => ({}));
    const keys = ['tenant-a', 'tenant-b', 'tenant-a'];
    for (const apiKey of keys) await ask(provider[adapter]({ apiKey }));
    expect(provider.requests.map(({ headers }) => headers.authorization)).toEqual(
      keys.map((key) => `Bearer ${key}`),
    );
  });

  test("a tenant's blank key does not fall back to the worker's own", () => {
    useEnv({ ANTHROPIC_API_KEY: 'ours' });
    expect(anthropic('claude-sonnet-5-6', { apiKey: '' }).problems(noTools)).toMatchObject([
      { kind: 'credentials' },
    ]);
  });

  test('a compatible server receives no OpenAI account details', async () => {
    const provider = await startMockProvider(() => ({}));
    useEnv({
      OPENAI_BASE_URL: provider.url,
      OPENAI_API_KEY: 'private-key',
      OPENAI_ADMIN_KEY: 'private-admin',
      OPENAI_ORG_ID: 'private-org',
      OPENAI_PROJECT_ID: 'private-project',
      OPENAI_CUSTOM_HEADERS: 'X-Gateway: private-a\n Authorization : private-b',
    });
    await ask(openaiCompatible('qwen3'));
    await ask(openaiCompatible('qwen3', { baseURL: provider.url, apiKey: 'its-own' }));

    const headers = provider.requests.map((seen) => seen.headers);
    expect(JSON.stringify(headers)).not.toContain('private');
    expect(headers.map(({ authorization }) => authorization)).toEqual([undefined, 'Bearer its-own']);
  });

  test('are omitted from the endpoint', () => {
    const model = openaiCompatible('qwen3', { baseURL: 'http://me:secret@localhost:8000/v1/?key=secret' });
    expect(model.endpoint).toBe('http://localhost:8000/v1');
    expect(JSON.stringify([model, model.problems(noTools)])).not.toContain('secret');
  });
});

test('an Azure client still finds its deployment in the request', async () => {
  const paths: unknown[] = [];
  const endpoint = await serve((request, response) => {
    paths.push(request.url);
    response.writeHead(500).end();
  });
  useEnv({});
  await getFailure(
    openaiCompatible('mine', { client: new AzureOpenAI({ endpoint, apiKey: 'key', apiVersion: '1' }) }),
  );
  expect(paths).toEqual(['/openai/deployments/mine/chat/completions?api-version=1']);
});

test('a vendor SDK is loaded at first use, and not before', async () => {
  const provider = await startMockProvider([{}]);
  const loaded: string[] = [];
  await jest.isolateModulesAsync(async () => {
    for (const name of ['openai', '@anthropic-ai/sdk']) {
      jest.doMock(name, () => loaded.push(name) && jest.requireActual(name));
    }
    const perdure = await import('perdure');
    const connection = { baseURL: provider.url, apiKey: 'key' };
    const models = [perdure.anthropic, perdure.openai, perdure.openaiCompatible].map((create) =>
      create('m', connection),
    );
    expect(models.flatMap((model) => model.problems(noTools))).toEqual([]);
    expect(loaded).toEqual([]);
    await ask(models[0]!);
  });
  for (const name of ['openai', '@anthropic-ai/sdk']) jest.dontMock(name);
  expect(loaded).toEqual(['@anthropic-ai/sdk']);
});

test.each([
  ['anthropic', 'max_tokens'],
  ['openai', 'max_output_tokens'],
  ['compatible', 'max_tokens'],
] as const)('%s passes vendor options on, keeps ours, and caps with %s', async (adapter, field) => {
  const provider = await startMockProvider(() => ({}));
  const settings = { maxOutputTokens: 100, timeout: 5000, retry: { maximumAttempts: 2 }, contextWindow: 900 };
  const vendor = { service_tier: 'auto', extraBody: { speed: 'fast' }, headers: { 'x-beta': 'on' } } as const;
  const model = provider[adapter]({ ...settings, ...vendor });
  await ask(model);
  await ask(model, { maxOutputTokens: 200 });

  expect(model.settings).toMatchObject(settings);
  expect(provider.requests).toMatchObject([
    { body: { [field]: 100, service_tier: 'auto', speed: 'fast' }, headers: { 'x-beta': 'on' } },
    { body: { [field]: 200 } },
  ]);
  expect(provider.requests[0]?.raw).not.toMatch(/timeout|retry|apiKey|baseURL|contextWindow|extraBody/);
});

test("OpenAI's own models get their own fields over Chat", async () => {
  const provider = await startMockProvider([{}]);
  await ask(provider.compatible({ maxOutputTokens: 9, reasoning_effort: 'none' }, 'gpt-6-luna'));
  expect(provider.requests[0]?.body).toMatchObject({
    max_completion_tokens: 9,
    prompt_cache_key: 'conversation-1',
  });
});

test('prompt caching is on unless turned off', async () => {
  const provider = await startMockProvider(() => ({}));
  for (const cache of [undefined, '1h', false] as const) await ask(provider.anthropic({ cache }));
  for (const cache of [undefined, false]) await ask(provider.openai({ cache }));

  const [usual, hour, off, keyed, unkeyed] = provider.requests;
  const cache_control = { type: 'ephemeral' };
  expect(usual?.body).toMatchObject({ cache_control, system: [{ cache_control }] });
  expect(hour?.body.cache_control.ttl).toBe('1h');
  expect(keyed?.body).toMatchObject({ prompt_cache_key: 'conversation-1', store: false });
  expect(`${off?.raw}${unkeyed?.raw}`).not.toContain('cache');
});

test.each([
  [
    'anthropic',
    [{ type: 'any', disable_parallel_tool_use: true }, { type: 'none' }, { type: 'tool', name: 'get_order' }],
  ],
  ['openai', ['required', 'none', { type: 'function', name: 'get_order' }]],
  ['compatible', ['required', 'none', { type: 'function', function: { name: 'get_order' } }]],
] as const)('%s maps the tool choice', async (adapter, expected) => {
  const provider = await startMockProvider(() => ({}));
  const model = provider[adapter]({}, 'other-model');
  await ask(model, { toolChoice: 'required', parallelToolCalls: false });
  await ask(model, { toolChoice: 'none', parallelToolCalls: false });
  await ask(model, { toolChoice: { name: 'get_order' } });

  expect(provider.requests.map(({ body }) => body.tool_choice)).toEqual(expected);
  expect(provider.requests[0]?.body.parallel_tool_calls).toBe(adapter === 'anthropic' ? undefined : false);
});

test.each([
  [false, anthropic('claude-sonnet-5-6')],
  [false, anthropic('us.anthropic.claude-opus-5-5-v1:0')],
  [false, anthropic('claude-fable-5-1')],
  [false, anthropic('claude-haiku-4-5', { thinking: { type: 'enabled', budget_tokens: 2000 } })],
  [false, openaiCompatible('qwen3', { baseURL: 'http://localhost:11434/v1' })],
  [false, openai('gpt-6-luna', { canForceTools: false })],
  [true, anthropic('claude-haiku-5-5')],
  [true, anthropic('claude-fable-5')],
  [true, anthropic('claude-opus-5-20260724')],
  [true, anthropic('claude-haiku-4-5-20251001')],
  [true, openai('gpt-6.2-sol')],
  [true, openaiCompatible('qwen3', { baseURL: 'http://localhost:8000/v1' })],
])('canForceTools is %s for model %#', (expected, model) => {
  expect(model.canForceTools).toBe(expected);
});

test('a context window is set only for known models', () => {
  const models = [
    anthropic('claude-sonnet-5-6'),
    anthropic('claude-haiku-4-5'),
    openai('gpt-6.2-sol'),
    openai('next'),
  ];
  expect(models.map(({ settings }) => settings.contextWindow)).toEqual([
    1_000_000,
    200_000,
    922_000,
    undefined,
  ]);
});

test.each([
  [{ temperature: 0 }, 'temperature'],
  [{ max_tokens: 5 }, 'maxOutputTokens'],
  [{ extraBody: { tools: [] } }, '`tools`'],
  [{ idleTimeout: 'soon' }, 'idleTimeout'],
  [{ baseURL: 'localhost:8000' }, 'baseURL'],
  [{ maxOutputTokens: 2000, thinking: { type: 'enabled', budget_tokens: 2000 } }, 'thinking budget'],
])('%j is reported before any request', (options, named) => {
  const model = anthropic('claude-haiku-4-5', { apiKey: 'key', ...(options as object) });
  expect(model.problems(noTools)).toEqual([{ kind: 'options', message: expect.stringContaining(named) }]);
});

test('a compatible model needs a base URL', () => {
  useEnv({});
  expect(openaiCompatible('qwen3').problems(noTools)[0]?.message).toContain('`baseURL`');
});
