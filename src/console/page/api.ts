// Calls the gateway that serves the page.
import type { ConversationKey } from './types';

type Query = Record<string, string | number | undefined>;

interface RequestOptions {
  method?: 'POST' | 'DELETE';
  body?: object;
  idempotencyKey?: string;
  signal?: AbortSignal;
}

const CREDENTIAL_KEY = `perdure-credential:${location.pathname}`;
const REQUEST_TIMEOUT_MS = 60_000;

/** Dispatches `unauthenticated` for each 401 response. */
export const authenticationEvents = new EventTarget();

export class ApiError extends Error {
  /** `status` is 0 if there was no response. */
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function hasErrorCode(error: unknown, code: string): boolean {
  return error instanceof ApiError && error.code === code;
}

/** Any other error is from the network, such as a response that ended early. */
export function isTransientError(error: unknown): boolean {
  return !(error instanceof ApiError) || error.status === 0 || error.status === 429 || error.status >= 500;
}

export function getCredential(): string | null {
  return sessionStorage.getItem(CREDENTIAL_KEY);
}

/** The credential is stored until the tab closes. */
export function setCredential(credential: string | undefined): void {
  if (credential) sessionStorage.setItem(CREDENTIAL_KEY, credential);
  else sessionStorage.removeItem(CREDENTIAL_KEY);
}

/** Omits the parameters that are undefined or empty. */
export function appendQuery(path: string, query: Query): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query))
    if (value !== undefined && value !== '') parameters.set(name, String(value));
  return parameters.size > 0 ? `${path}?${parameters}` : path;
}

export function getConversationPath(
  { id, user }: ConversationKey,
  segments: string[] = [],
  query: Query = {},
): string {
  return appendQuery(['conversations', id, ...segments].map(encodeURIComponent).join('/'), {
    user,
    ...query,
  });
}

/** `path` is relative to `/v1/`. Throws an `ApiError` unless the status is 2xx. */
export async function sendRequest(
  path: string,
  { method, body, idempotencyKey, signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS) }: RequestOptions = {},
): Promise<Response> {
  const headers = new Headers();
  const credential = getCredential();
  if (credential) headers.set('authorization', `Bearer ${credential}`);
  if (body) headers.set('content-type', 'application/json');
  if (idempotencyKey) headers.set('idempotency-key', idempotencyKey);
  const init: RequestInit = { method, headers, body: JSON.stringify(body), signal, redirect: 'manual' };
  const response = await fetch(`v1/${path}`, init).catch(() => {
    throw new ApiError(0, 'unreachable', 'The gateway cannot be reached.');
  });
  if (response.ok) return response;
  // An application's cookie login may redirect to its login page.
  if (response.status === 401 || response.type === 'opaqueredirect') {
    authenticationEvents.dispatchEvent(new Event('unauthenticated'));
    throw new ApiError(401, 'unauthenticated', 'The credential is invalid or has expired.');
  }
  // A proxy's error response is not JSON.
  const { code = 'unknown', detail = `The request failed with status ${response.status}.` } = (await response
    .json()
    .catch(() => ({}))) as { code?: string; detail?: string };
  throw new ApiError(response.status, code, detail);
}

export async function getJson<Body>(path: string, signal?: AbortSignal): Promise<Body> {
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const response = await sendRequest(path, { signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
  return (await response.json()) as Body;
}

export async function postJson(path: string, body?: object, idempotencyKey?: string): Promise<Response> {
  return sendRequest(path, { method: 'POST', body, idempotencyKey });
}

/** A link cannot send the credential, so the file is fetched first. */
export async function downloadFile(path: string, fileName: string): Promise<void> {
  const content = await (await sendRequest(path)).arrayBuffer();
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), REQUEST_TIMEOUT_MS);
}

/** `crypto.randomUUID` is not available on a plain HTTP origin. */
export function createRandomId(): string {
  return crypto.getRandomValues(new BigUint64Array(1))[0]!.toString(36);
}
