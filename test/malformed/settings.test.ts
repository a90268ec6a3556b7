import { Command, CommanderError } from 'commander';
import fc from 'fast-check';
import { defineAgent } from 'perdure';
import { connect } from 'perdure/client';
import { apiKeys, createGateway } from 'perdure/gateway';
import { scriptedModel } from 'perdure/testing';
import { startWorker } from 'perdure/worker';
import { addFilterOptions, createContextOption } from '../../src/cli/options';
import {
  addTelemetryOptions,
  DEPLOYED_TELEMETRY,
  resolveTelemetrySettings,
} from '../../src/cli/telemetry-options';
import { checkTelemetryOptions } from '../../src/telemetry/options';
import { createCommandShell } from '../support/command';
import { address, createTaskQueue } from '../support/harness';
import { INTERNAL_ERROR_PATTERN, corruptValue, arbitraryText, arbitraryValue, runs } from './arbitraries';

// No address or host is ever varied where it would be used, so that nothing but the test's server is reached.
const shell = createCommandShell();

function expectValidationError(error) {
  expect(`${error.code}: ${error.message}`).toMatch(/^invalid_settings: /);
  expect(error.message).not.toMatch(INTERNAL_ERROR_PATTERN);
}

test("a worker's wrong options are refused", async () => {
  const agents = [defineAgent({ name: 'agent', model: scriptedModel(() => 'Hello') })];
  const notNumbers = arbitraryValue.filter(
    (value) => typeof value !== 'number' || !(value >= 0) || value === Infinity,
  );
  const wrong = fc.oneof(
    fc.tuple(fc.constantFrom('cacheBytes', 'outageProbeMs', 'rolloverEvents'), notNumbers),
    fc.tuple(fc.constantFrom('taskQueue', 'namespace'), fc.constantFrom('', ' ', 1, {}, 'x'.repeat(5_000))),
    fc.tuple(
      fc.constant('encryptionKeys'),
      arbitraryValue.filter((value) => value !== null && (typeof value !== 'string' || value.trim() !== '')),
    ),
  );
  await fc.assert(
    fc.property(wrong, async ([name, value]) => {
      const starting = startWorker({ agents, address, taskQueue: shell.taskQueue, [name]: value });
      expectValidationError(
        await starting.then(
          (worker) => worker.stop().then(() => ({})),
          (error) => error,
        ),
      );
    }),
    { ...runs(60), endOnFailure: true },
  );
});

test('a client connects, or names the variable that is wrong', async () => {
  const variables = fc.constantFrom(
    'TEMPORAL_NAMESPACE',
    'PERDURE_TASK_QUEUE',
    'PERDURE_ENCRYPTION_KEYS',
    'TEMPORAL_GRPC_META_TEAM',
  );
  await fc.assert(
    fc.property(variables, arbitraryText, async (name, value) => {
      const replaced = jest.replaceProperty(process, 'env', { ...process.env, [name]: value });
      const client = await connect({ address })
        .catch(expectValidationError)
        .finally(() => replaced.restore());
      if (!client) return;
      await expect(client.open('nobody').info()).rejects.toMatchObject({ code: 'not_found' });
      await client.close();
    }),
    { ...runs(40), endOnFailure: true },
  );
});

test('a gateway with wrong options is refused, and never left without a limit', async () => {
  const { client } = await createTaskQueue();
  const valid = {
    keys: [{ key: 'k'.repeat(32), tenant: 'acme', user: 'me', rights: ['chat'] }],
    agents: ['agent'],
    origins: ['https://shop.example'],
    basePath: '/',
    limits: { bodyBytes: 100, requestsPerMinute: 10, streams: 1, streamsPerUser: 1, streamSeconds: 1 },
  };
  let refused = 0;
  await fc.assert(
    fc.property(corruptValue(valid, arbitraryValue), async (options) => {
      let gateway;
      try {
        gateway = createGateway({ ...options, client, authenticate: apiKeys(options?.keys) });
      } catch (error) {
        return void (refused++, expectValidationError(error));
      }
      expect(Array.isArray(options.agents) || typeof options.agents === 'function').toBe(true);
      for (const limit of Object.values(options.limits ?? {})) expect(limit ?? 1).toBeGreaterThan(0);
      gateway.close();
    }),
    { ...runs(150), endOnFailure: true },
  );
  expect(refused).toBeGreaterThan(50);
});

test('a flag has a usable value, or is refused', async () => {
  const build = () =>
    addTelemetryOptions(addFilterOptions(new Command(), 1)).addOption(createContextOption(''));
  const flags = fc.constantFrom(...build().options.map((option) => option.long));
  const values = fc.oneof(arbitraryText, fc.double().map(String), fc.json());
  await fc.assert(
    fc.property(flags, values, (flag, value) => {
      const command = build()
        .exitOverride()
        .configureOutput({ writeErr: () => undefined });
      try {
        const { limit, context = {}, ...rest } = command.parse([flag, value], { from: 'user' }).opts();
        const { log, ...telemetry } = resolveTelemetrySettings(rest, DEPLOYED_TELEMETRY);
        checkTelemetryOptions(telemetry);
        expect(Number.isSafeInteger(limit) && limit > 0).toBe(true);
        expect(Object.prototype.toString.call(context)).toBe('[object Object]');
        expect(`${log.level} ${log.format}`).toMatch(/^(debug|info|warn|error) (text|json)$/);
      } catch (error) {
        if (error instanceof CommanderError)
          expect(error.message).toMatch(new RegExp(`${flag}[^]*Expected `));
        else expectValidationError(error);
      }
    }),
    runs(400),
  );
});

test('a command with an odd argument ends with a documented code and no stack', async () => {
  const lines = fc.constantFrom(
    ['run', 'agent', 'Hi', '--id', '*'],
    ['run', 'agent', 'Hi', '--context', '*'],
    ['show', '*'],
    ['approve', '*', '*', '--by', '*'],
    ['dismiss', '*', '*'],
    ['list', '--tenant', '*'],
    ['check', '*'],
  );
  const texts = arbitraryText.filter((text) => !text.includes('\0'));
  for (const [line, text] of await fc.sample(fc.tuple(lines, texts), runs(3))) {
    const args = line.map((word) => (word === '*' ? text : word));
    const { code, stderr } = await shell.perdure(args).ended;
    expect({ list: [0, 2], check: [1, 2], run: [2, 10] }[line[0]] ?? [2, 7, 10]).toContain(code);
    expect(stderr).not.toMatch(INTERNAL_ERROR_PATTERN);
    expect(stderr).not.toContain('\x1b');
  }
});
