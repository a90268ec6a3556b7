import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { Connection } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../src/core/search-attributes';
import { TUNED_SETTINGS } from '../../src/dev-server/embedded-server';
import { createCommandShell, ROOT } from '../support/command';

const { directory, perdure } = createCommandShell();

test("the compose server has the embedded server's settings", () => {
  const config = readFileSync(path.join(ROOT, 'docker/dynamic-config.yaml'), 'utf8');
  for (const [name, value] of Object.entries(TUNED_SETTINGS)) {
    expect(config).toContain(`${name}:\n  - value: ${value}\n`);
  }
});

test('the compose worker receives the settings of an S3 blob store', () => {
  const compose = readFileSync(path.join(ROOT, 'docker-compose.yml'), 'utf8');
  const workerService = compose.slice(compose.indexOf('\n  worker:'));
  const awsNames = ['ACCESS_KEY_ID', 'SECRET_ACCESS_KEY', 'SESSION_TOKEN', 'REGION', 'ENDPOINT_URL_S3'];
  for (const name of ['PERDURE_BLOB_URL', ...awsNames.map((suffix) => `AWS_${suffix}`)])
    expect(workerService).toContain(`\n      ${name}:\n`);
});

test('the namespace and attributes jobs register every search attribute, and can run twice', async () => {
  const address = process.env.TEST_TEMPORAL_ADDRESS;
  const namespace = randomUUID();
  symlinkSync(process.env.TEST_TEMPORAL_BINARY!, path.join(directory, 'temporal'));
  const env = {
    PATH: `${directory}:${process.env.PATH}`,
    HOME: directory,
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: namespace,
  };
  for (let runIndex = 0; runIndex < 2; runIndex++) {
    await promisify(execFile)('sh', ['docker/set-up-namespace.sh'], { cwd: ROOT, env, timeout: 50_000 });
    const { stdout } = await perdure(['register-attributes', '--json'], env).ended;
    expect(JSON.parse(stdout)).toEqual({
      namespace,
      added: runIndex === 0 ? Object.keys(SEARCH_ATTRIBUTES) : [],
    });
  }

  const connection = await Connection.connect({ address });
  const { customAttributes } = await connection.operatorService
    .listSearchAttributes({ namespace })
    .finally(() => connection.close());
  expect(Object.keys(customAttributes)).toEqual(expect.arrayContaining(Object.keys(SEARCH_ATTRIBUTES)));
});
