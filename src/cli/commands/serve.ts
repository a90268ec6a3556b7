import { Command, Option } from 'commander';
import type { ApiKey, Authenticate } from '../../gateway';
import { parsePort } from '../options';
import { waitForStopSignal } from '../stop-signal';
import { print, printNotice } from '../terminal';
import { withClient } from '../with-client';

interface ServeFlags {
  agent: string[];
  host: string;
  port: number;
  origin?: string[];
  console?: boolean;
  temporalUi?: string;
}

export function createServeCommand(): Command {
  return new Command('serve')
    .description('serve agents over HTTP until SIGTERM or Ctrl-C')
    .requiredOption('--agent <names...>', 'the agents that callers may talk to')
    .option('--host <host>', 'the interface; any but loopback requires authentication', '127.0.0.1')
    .option('--port <port>', 'the port, or 0 for a free one', parsePort, 8780)
    .option('--origin <origins...>', 'other origins whose pages may call the gateway')
    .option('--console', 'serve the operator console at /console')
    .addOption(
      new Option('--temporal-ui <url>', 'the Temporal UI that the console links to').implies({
        console: true,
      }),
    )
    .action(runGateway);
}

async function runGateway({ agent, host, port, origin, ...flags }: ServeFlags): Promise<void> {
  const authenticate = await createAuthenticatorFromEnvironment();
  const { serveGateway } = await import('../../gateway/index.js');
  await withClient(async (client) => {
    const options = { client, authenticate, host, port, agents: agent, origins: origin };
    const server = await serveGateway({
      ...options,
      console: flags.console && { temporalUiUrl: flags.temporalUi },
    });
    const stopped = waitForStopSignal();
    if (authenticate === 'none')
      printNotice('No authentication is set up: every local caller is an operator.');
    print(`Gateway ready at ${server.url}`, 'green');
    if (flags.console) print(`Console: ${server.url}/console`);
    await stopped;
    await server.stop();
  });
}

/** Reads environment variables, because other users of the machine can read command-line flags. */
async function createAuthenticatorFromEnvironment(): Promise<Authenticate | 'none'> {
  const { anyOf, apiKeys, jwt } = await import('../../gateway/index.js');
  const {
    PERDURE_API_KEYS: keys,
    PERDURE_JWKS_URL: jwksUrl = '',
    PERDURE_JWT_ISSUER: issuer = '',
    PERDURE_JWT_AUDIENCE: audience = '',
  } = process.env;
  const methods: Authenticate[] = [];
  if (keys) methods.push(apiKeys(parseKeys(keys)));
  // An incomplete JWT configuration throws; it never falls back to no authentication.
  if (jwksUrl || issuer || audience) methods.push(jwt({ jwksUrl, issuer, audience }));
  return methods.length > 0 ? anyOf(...methods) : 'none';
}

function parseKeys(text: string): ApiKey[] {
  try {
    return JSON.parse(text) as ApiKey[];
  } catch {
    // The parser's own message would quote a key.
    throw new Error('PERDURE_API_KEYS must be a JSON array of {"key", "tenant", "user", "rights", "roles"}.');
  }
}
