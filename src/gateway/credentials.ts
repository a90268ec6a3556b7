import { createRemoteJWKSet, errors, jwtVerify, type JWTPayload } from 'jose';
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { PerdureError } from '../core/errors';
import { rejectUnknownKeys } from '../core/options';
import { createOptionsSchema } from '../core/options-schema';
import { isLoopback } from './origins';
import { principalSchema, type Authenticate, type Identity } from './principal';

export interface ApiKey extends Identity {
  /** At least 24 characters, such as the output of `openssl rand -hex 24`. */
  key: string;
}

export interface JwtOptions {
  jwksUrl: string;
  issuer: string;
  audience: string;
  /** Reads a verified token. Default: the claims `tenant`, `sub`, `perdure_rights` and `roles`. */
  identify?: (claims: JWTPayload) => Identity | undefined;
}

const keysSchema = z.array(
  createOptionsSchema({
    ...principalSchema.shape,
    key: z
      .string()
      .regex(/^[!-~]{24,}$/, 'Expected at least 24 characters of printable ASCII, with no space'),
  }),
);

/** Errors in fetching the JWKS. They are server errors, not authentication failures. */
const KEY_SET_ERROR_CODES = [errors.JOSEError.code, errors.JWKSTimeout.code, errors.JWKSInvalid.code];

/** Accepts `Authorization: Bearer <key>`. */
export function apiKeys(keys: readonly ApiKey[]): Authenticate {
  const parsed = keysSchema.safeParse(keys);
  if (!parsed.success)
    throw createSettingsError(`The API keys are not valid.\n${z.prettifyError(parsed.error)}`);
  // Keys are looked up by hash, so that lookup timing leaks nothing about them.
  const identities = new Map(parsed.data.map(({ key, ...identity }) => [hashKey(key), identity]));
  if (identities.size < keys.length)
    throw createSettingsError('Duplicate API key: each entry needs a unique "key".');
  return (request) => identities.get(hashKey(getBearerToken(request)));
}

/** Accepts `Authorization: Bearer <token>`, for a token that expires and is signed by a key of the set. */
export function jwt(jwtOptions: JwtOptions): Authenticate {
  rejectUnknownKeys(
    'JWT options',
    jwtOptions,
    ['jwksUrl', 'issuer', 'audience', 'identify'],
    'invalid_settings',
  );
  const { jwksUrl, issuer, audience, identify = parseStandardClaims } = jwtOptions;
  if (typeof identify !== 'function')
    throw createSettingsError('The JWT option "identify" must be a function.');
  if (!issuer || !audience) throw createSettingsError('JWT authentication needs an issuer and an audience.');
  const url = URL.parse(jwksUrl);
  if (!url || !(url.protocol === 'https:' || isLoopback(url.hostname)))
    throw createSettingsError('The JWKS address must be an https URL.');
  const keySet = createRemoteJWKSet(url);
  return async (request) => {
    try {
      const options = { issuer, audience, requiredClaims: ['exp'] };
      return identify((await jwtVerify(getBearerToken(request), keySet, options)).payload);
    } catch (error) {
      if (error instanceof errors.JOSEError && !KEY_SET_ERROR_CODES.includes(error.code)) return undefined;
      throw error;
    }
  };
}

/** The identity from the first of these that accepts the request. */
export function anyOf(...methods: Authenticate[]): Authenticate {
  return async (request) => {
    for (const authenticate of methods) {
      const identity = await authenticate(request);
      if (identity) return identity;
    }
    return undefined;
  };
}

function parseStandardClaims({
  tenant,
  sub,
  perdure_rights: rights,
  roles,
}: JWTPayload): Identity | undefined {
  return principalSchema.safeParse({ tenant, user: sub, rights, roles }).data;
}

function getBearerToken(request: Request): string {
  return /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1] ?? '';
}

function hashKey(key: string): string {
  return createHash('sha256').update(key).digest('base64');
}

function createSettingsError(message: string): PerdureError {
  return new PerdureError('invalid_settings', message);
}
