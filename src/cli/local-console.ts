// The console of `perdure dev` and `npm start`: a gateway on loopback, with no authentication.
import { serveGateway, type GatewayServer, type ServeOptions } from '../gateway';
import { connect, type ConnectOptions } from '../sdk';
import { printNotice } from './terminal';

interface LocalConsoleOptions {
  settings: ConnectOptions;
  listAgents: () => readonly string[];
  /** If it is in use, a free port is used. */
  port: number;
  temporalUiUrl?: string;
}

/** Returns undefined after printing the cause of a failure, since the worker is useful without a console. */
export async function startLocalConsole(options: LocalConsoleOptions): Promise<GatewayServer | undefined> {
  try {
    return await serveConsole(options);
  } catch (error) {
    printNotice(`The console did not start. ${(error as Error).message}`, 'yellow');
    return undefined;
  }
}

async function serveConsole({
  settings,
  listAgents,
  port,
  temporalUiUrl,
}: LocalConsoleOptions): Promise<GatewayServer> {
  // The page shows what a conversation waits for.
  const client = await connect({ ...settings, onWaiting: () => {} });
  const options: ServeOptions = {
    client,
    agents: listAgents,
    authenticate: 'none',
    console: { temporalUiUrl },
    onError: printUnexpectedError,
  };
  try {
    const server = await serveGateway({ ...options, port }).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'EADDRINUSE') throw error;
      printNotice(`Port ${port} is in use, so the console uses a free port.`, 'dim');
      return serveGateway({ ...options, port: 0 });
    });
    return { url: `${server.url}/console`, stop: () => server.stop().finally(() => client.close()) };
  } catch (error) {
    await client.close();
    throw error;
  }
}

/** The page polls, so `no_worker` would be printed repeatedly while the worker reloads. */
function printUnexpectedError(error: unknown): void {
  const { code, message } = error as NodeJS.ErrnoException;
  if (code !== 'no_worker') printNotice(`A request of the console failed. ${message}`, 'yellow');
}
