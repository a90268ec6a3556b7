// Not for workflow code: `getSafeMessage` reads `process.env`.
import { AsyncLocalStorage } from 'node:async_hooks';
import { CREDENTIAL_PATTERNS, IDENTIFIER_KINDS, type CredentialPattern } from './credential-patterns';
import { truncateText } from './text';

const REDACTED = '[redacted]';
const MAX_MESSAGE_LENGTH = 1_000;
const MAX_CAUSES = 8;
const SECRET_VARIABLE_NAME = new RegExp(
  `(?<!(?:${IDENTIFIER_KINDS})_)(?:KEY|TOKEN)S?(?![A-Z])|SECRET|PASSWORD|PASSWD|CREDENTIAL`,
  'i',
);
/** A variable that says where a secret is, or names it. */
const REFERENCE_VARIABLE_NAME = /_(?:FILE|PATH|DIR|NAME|PREFIX|TYPE|HEADER)$/i;

/** Redacting a shorter value that only looks like a secret would corrupt ordinary words. */
export const MIN_SECRET_LENGTH = 8;

const secretScope = new AsyncLocalStorage<{ secrets: readonly string[] }>();

/** Within `action`, `getSafeMessage` and `redactScopedSecrets` redact what `setScopedSecrets` was given. */
export function runInSecretScope<Result>(action: () => Result): Result {
  return secretScope.run({ secrets: [] }, action);
}

export function setScopedSecrets(secrets: readonly string[]): void {
  const scope = secretScope.getStore();
  if (scope) scope.secrets = secrets;
}

export function addScopedSecret(secret: string): void {
  setScopedSecrets([...(secretScope.getStore()?.secrets ?? []), secret]);
}

export function redactScopedSecrets(text: string): string {
  const secrets = secretScope.getStore()?.secrets;
  return secrets?.some((secret) => text.includes(secret)) ? redactSecrets(text, { secrets }) : text;
}

export interface RedactionRules {
  /** Known, non-empty secret values, which are matched literally. */
  secrets?: readonly string[];
  /** Global regular expressions, which are applied after `secrets`. */
  patterns?: readonly CredentialPattern[];
}

/** Replaces each occurrence of `secrets` and each match of `patterns` in `text` with `[redacted]`. */
export function redactSecrets(text: string, { secrets = [], patterns = [] }: RedactionRules): string {
  // Longest first: if one secret contains another, replacing the shorter one would leave the remainder.
  const sortedSecrets = secrets.toSorted((first, second) => second.length - first.length);
  let redacted = text;
  for (const target of [...sortedSecrets, ...patterns]) {
    redacted =
      typeof target === 'object' && 'pattern' in target
        ? redacted.replaceAll(target.pattern, (match) => (target.isCredential(match) ? REDACTED : match))
        : redacted.replaceAll(target, REDACTED);
  }
  return redacted;
}

/** Returns a copy of the JSON `value` with `redactSecrets` applied to every string and key. */
export function redactJson<Value>(value: Value, rules: RedactionRules): Value {
  const redactNode = (_key: string, node: unknown): unknown => {
    if (typeof node === 'string') return redactSecrets(node, rules);
    if (!node || typeof node !== 'object' || Array.isArray(node)) return node;
    return Object.fromEntries(Object.entries(node).map(([key, field]) => [redactSecrets(key, rules), field]));
  };
  return JSON.parse(JSON.stringify(value, redactNode)) as Value;
}

/** Returns the message of `error` in storable form: truncated, with no stack frames or recognised credentials. */
export function getSafeMessage(error: unknown): string {
  const message = getMessage(error) ?? 'Something other than an Error was thrown.';
  const withoutSecrets = redactSecrets(redactScopedSecrets(message), { secrets: getEnvironmentSecrets() });
  // Truncating here bounds the time that the patterns take.
  const withoutStack = truncateText(withoutSecrets, 4 * MAX_MESSAGE_LENGTH).replace(/\n\s+at .*/g, '');
  const redacted = redactSecrets(withoutStack, { patterns: CREDENTIAL_PATTERNS.thrownError });
  return truncateText(redacted, MAX_MESSAGE_LENGTH) || 'An error without a message was thrown.';
}

/** Like `getSafeMessage`, with the codes, the `cause` chain and the members of an `AggregateError`. */
export function getSafeMessageWithCauses(error: unknown): string {
  const descriptions: string[] = [];
  const errors = [error];
  for (let index = 0; index < Math.min(errors.length, MAX_CAUSES); index++) {
    const { code, causes } = getErrorDetails(errors[index]);
    const message = getMessage(errors[index]) ?? '';
    const description = code && !message.includes(code) ? `${message} (${code})`.trim() : message;
    if (description && !descriptions.some((earlier) => earlier.includes(description)))
      descriptions.push(description);
    errors.push(...causes.filter((cause) => !errors.includes(cause)));
  }
  const [first, ...causes] = descriptions.map(getSafeMessage);
  if (first === undefined || causes.length === 0) return first ?? getSafeMessage(error);
  const text = getMessage(error)
    ? `${truncateText(first, MAX_MESSAGE_LENGTH / 2)}. Caused by: ${causes.join('; ')}`
    : [first, ...causes].join('; ');
  return truncateText(text, MAX_MESSAGE_LENGTH);
}

function getErrorDetails(error: unknown): { code?: string; causes: unknown[] } {
  try {
    const { code, cause, errors } = Object(error) as Record<string, unknown>;
    // A DOMException has a legacy numeric code, which says nothing.
    const hasCode =
      typeof code === 'string' || (typeof code === 'number' && !(error instanceof DOMException));
    return {
      code: hasCode ? String(code) : undefined,
      causes: [cause, ...(Array.isArray(errors) ? (errors as unknown[]).slice(0, MAX_CAUSES) : [])].filter(
        Boolean,
      ),
    };
  } catch {
    // A getter threw, as in `getMessage`.
    return { causes: [] };
  }
}

function getEnvironmentSecrets(): string[] {
  return Object.entries(process.env).flatMap(([name, value = '']) =>
    value.length >= MIN_SECRET_LENGTH &&
    SECRET_VARIABLE_NAME.test(name) &&
    !REFERENCE_VARIABLE_NAME.test(name)
      ? [value]
      : [],
  );
}

function getMessage(error: unknown): string | undefined {
  try {
    const { message = error } = Object(error) as { message?: unknown };
    return typeof message === 'string' ? message : undefined;
  } catch {
    // A getter threw. The caller may be reporting on a tool that has run, so this function must not throw.
    return undefined;
  }
}
