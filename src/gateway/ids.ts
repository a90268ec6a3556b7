import { randomUUID } from 'node:crypto';
import { unescape } from 'node:querystring';
import { computeDigest } from '../agents/digest';
import { PerdureError } from '../core/errors';
import { createSubagentId } from '../core/ids';
import { LIMITS } from '../core/limits';

export interface Owner {
  tenant: string;
  user: string;
}

/** Every caller of a gateway without authentication. */
export const LOCAL_OWNER = { tenant: 'local', user: 'local' };

/** No colon, which ends the owner, and no slash, which starts the ids of segments and subagents. */
export const PUBLIC_ID = /^[\w-][\w.-]{0,63}$/;
/** The public id of a conversation that was not started under a scoped id is this prefix and its workflow id. */
export const UNSCOPED_PREFIX = '~';

export const PUBLIC_OR_UNSCOPED_ID = new RegExp(`${PUBLIC_ID.source}|^${UNSCOPED_PREFIX}.+$`);

export function isUnscopedId(id: string): boolean {
  return id.startsWith(UNSCOPED_PREFIX);
}

/** Keeps two names, two colons and a 64-character id within `LIMITS.idBytes`. A UUID fits unhashed. */
const MAX_NAME_LENGTH = (LIMITS.idBytes - 64 - 2) / 2;

/**
 * Returns the workflow id for the public `id` of `owner`. Ids are scoped per user, so that no user can occupy
 * or probe another user's ids.
 */
export function scopedId(owner: Owner, id: string): string {
  if (!PUBLIC_ID.test(id))
    throw new PerdureError(
      'invalid_input',
      'Invalid id: expected 1 to 64 letters, digits, "_", "-" or inner dots.',
    );
  return getIdPrefix(owner) + id;
}

/** The inverse of `scopedId`. Returns undefined if `conversationId` is not in its owner's scope. */
export function toPublicId({ tenant, user }: Partial<Owner>, conversationId: string): string | undefined {
  if (tenant === undefined || user === undefined) return undefined;
  const scope = getIdPrefix({ tenant, user });
  const id = conversationId.slice(scope.length);
  return conversationId.startsWith(scope) && PUBLIC_ID.test(id) ? id : undefined;
}

/** For a conversation whose summary cannot be read. `user` is absent if the id holds only its hash. */
export function parseScopedId(conversationId: string): { id?: string; user?: string } {
  const [, user = '', id = ''] = /^[^:]+:([^:]+):(.+)$/.exec(conversationId) ?? [];
  return PUBLIC_ID.test(id) ? { id, user: user.startsWith('#') ? undefined : unescape(user) } : {};
}

/** Returns the workflow id prefix of a tenant, or of one of its users. */
export function getIdPrefix({ tenant, user }: { tenant: string; user?: string }): string {
  return `${encodeName(tenant)}:${user === undefined ? '' : `${encodeName(user)}:`}`;
}

/** The suffixes of a subagent's ancestors and its own, joined by dots. */
export const SUBAGENT_ID = /^[\da-f]{12}(\.[\da-f]{12}){0,7}$/;

export function toSubagentId(conversationId: string, workflowId: string): string {
  return workflowId.slice(conversationId.length).split('/agent/').slice(1).join('.');
}

/** The inverse of `toSubagentId`. */
export function toSubagentWorkflowId(conversationId: string, subagentId: string): string {
  return subagentId.split('.').reduce(createSubagentId, conversationId);
}

/** Hashes the key, so that it cannot collide with a request id that the workflow generates. */
export function computeRequestId(headers: { 'idempotency-key'?: string }): string {
  return computeDigest(headers['idempotency-key'] ?? randomUUID());
}

/** An encoded name has no "#", so it never equals a hashed one. */
function encodeName(name: string): string {
  const encoded = encodeURIComponent(name);
  return encoded.length <= MAX_NAME_LENGTH ? encoded : `#${computeDigest(name)}`;
}
