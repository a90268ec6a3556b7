import type { EmbeddedServer } from '../../src/dev-server/embedded-server';

export default async function globalTeardown() {
  await (globalThis as { sharedTemporalServer?: EmbeddedServer }).sharedTemporalServer?.stop();
}
