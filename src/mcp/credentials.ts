import { MIN_SECRET_LENGTH, type RedactionRules } from '../core/redaction';
import type { Endpoint } from './options';

const SECRET_NAME =
  /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTHORIZATION|COOKIE|SIGNATURE|(\b|_)(AUTH|PAT|PASS)$/i;
const MAX_RECENT_TOKENS = 8;

/** Collects the credentials given to one server, which may echo them in errors, results and stderr. */
export class ServerCredentials implements RedactionRules {
  private readonly configuredSecrets: string[];
  private readonly recentTokens = new Set<string>();

  constructor({ env, headers, args = [], url, secrets }: Endpoint) {
    const namedValues = [
      ...Object.entries(env),
      ...Object.entries(headers),
      ...(url ? new URL(url).searchParams : []),
      ...parseFlags(args),
    ];
    const passwords = [...Object.values(env), ...args].map((text) => /:\/\/[^\s/:]*:(\S+)@/.exec(text)?.[1]);
    const detectedSecrets = [
      ...namedValues.filter(([name]) => SECRET_NAME.test(name)).map(([, value]) => removeAuthScheme(value)),
      ...passwords.filter((password) => password !== undefined),
    ].filter((value) => value.length >= MIN_SECRET_LENGTH);
    this.configuredSecrets = [
      ...new Set([...secrets, ...detectedSecrets].filter(Boolean).flatMap(getEncodings)),
    ];
  }

  get secrets(): string[] {
    return [...this.recentTokens, ...this.configuredSecrets];
  }

  /** Records the token in an `Authorization` header that an auth provider supplied. */
  addToken(header: string): void {
    const token = removeAuthScheme(header);
    if (token.length >= MIN_SECRET_LENGTH) this.recentTokens.add(token);
    if (this.recentTokens.size > MAX_RECENT_TOKENS)
      this.recentTokens.delete([...this.recentTokens][0] as string);
  }
}

/** Reads `--token=value` and `--token value`. */
function parseFlags(args: readonly string[]): [string, string][] {
  return args.flatMap((arg, index): [string, string][] => {
    const [, name, value = args[index + 1]] = /^--?([\w-]+)(?:=(.*))?$/s.exec(arg) ?? [];
    return name && value ? [[name, value]] : [];
  });
}

function removeAuthScheme(value: string): string {
  return value.trim().replace(/^(Bearer|Basic|Token) +/i, '');
}

/** Returns `secret` in its literal, JSON-escaped and percent-encoded forms. */
function getEncodings(secret: string): string[] {
  return [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())];
}
