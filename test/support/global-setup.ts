import { readdirSync } from 'node:fs';
import path from 'node:path';
import { startEmbeddedServer } from '../../src/dev-server/embedded-server';
import { findTemporalBinary } from '../../src/dev-server/temporal-binary';

/** One in-memory server for all test files. Tests are isolated by task queue and ids. */
export default async function globalSetup() {
  // Tests must never reach a real vendor or server, whatever the developer's shell holds.
  for (const name of Object.keys(process.env)) {
    if (/^(ANTHROPIC|OPENAI|TEMPORAL|PERDURE)_/.test(name)) delete process.env[name];
  }

  const server = await startEmbeddedServer();
  Object.assign(globalThis, { sharedTemporalServer: server });
  process.env.TEST_TEMPORAL_ADDRESS = server.address;
  process.env.TEST_TEMPORAL_BINARY = await binaryPath();
}

async function binaryPath() {
  const binary = await findTemporalBinary(console.error);
  if (binary.type === 'existing-path') return binary.path;
  const directory = binary.downloadDir!;
  return path.join(directory, readdirSync(directory).sort().at(-1)!);
}
