import path from 'node:path';
import { startEmbeddedServer } from '../dev-server/embedded-server';
import { print, printNotice } from './terminal';

const DATA_DIRECTORY = '.perdure';

export interface LocalServer {
  /** Empty for the user's own server, which Temporal's settings describe. */
  target: { address?: string; namespace?: string; profile?: false };
  uiUrl?: string;
}

/**
 * Runs `use` with the server at `TEMPORAL_ADDRESS`, or else with an embedded server that stops afterwards.
 */
export async function withServer(
  options: { dataFileName: string; port?: number; uiPort?: number },
  use: (server: LocalServer) => Promise<void>,
): Promise<void> {
  if (process.env.TEMPORAL_ADDRESS) {
    print(`Temporal: ${process.env.TEMPORAL_ADDRESS} (from TEMPORAL_ADDRESS)`);
    return use({ target: {} });
  }

  const { dataFileName, ...ports } = options;
  const dataFile = path.join(DATA_DIRECTORY, dataFileName);
  const namespace = process.env.TEMPORAL_NAMESPACE || 'default';
  const server = await startEmbeddedServer({
    ...ports,
    namespace,
    dataFile,
    ui: true,
    onNotice: printNotice,
  });
  try {
    print(`Temporal: ${server.address} (data in ${dataFile})`);
    await use({ target: { address: server.address, namespace, profile: false }, uiUrl: server.uiUrl });
  } finally {
    await server.stop();
  }
}
