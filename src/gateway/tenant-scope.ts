import { listAncestorIds } from '../core/ids';
import type { ConversationInfo, ListFilter } from '../sdk';
import { getIdPrefix, isUnscopedId, parseScopedId, scopedId, toPublicId, UNSCOPED_PREFIX } from './ids';
import type { GatewayOptions } from './options';
import { hasRight, type Principal } from './principal';
import { Problem } from './problem';

/** What a conversation's summary or an inbox item records of its owner. */
export type OwnerRecord = Pick<ConversationInfo, 'agent' | 'tenant' | 'user' | 'error'>;

/**
 * Converts between public ids and workflow ids, within the tenant of one principal. On a gateway with a console,
 * an operator's scope includes the unscoped conversations whose context names the tenant.
 */
export class TenantScope {
  private readonly tenant: string;
  private readonly includesUnscoped: boolean;
  /** Without authentication, a conversation with no tenant belongs to the tenant `local`. */
  private readonly includesTenantless: boolean;

  constructor(options: Pick<GatewayOptions, 'authenticate' | 'console'>, principal: Principal) {
    this.tenant = principal.tenant;
    this.includesUnscoped = Boolean(options.console) && hasRight(principal, 'operate');
    this.includesTenantless = options.authenticate === 'none';
  }

  /** The result proves no ownership: pass that workflow's record to `assertOwner`. */
  toWorkflowId(id: string, user: string): string {
    if (!this.includesUnscoped || !isUnscopedId(id)) return scopedId({ tenant: this.tenant, user }, id);
    const workflowId = id.slice(UNSCOPED_PREFIX.length);
    if (isSubagentId(workflowId)) throw new Problem('not_found');
    return workflowId;
  }

  /** An unscoped id identifies its conversation without `user`. */
  assertOwner(id: string, user: string, record: OwnerRecord | undefined): void {
    const isOwned =
      record &&
      (isUnscopedId(id) ? this.ownsUnscoped(record) : record.tenant === this.tenant && record.user === user);
    if (!isOwned) throw new Problem('not_found');
  }

  /** The filter can match other tenants' items, which `toPublicItem` omits. */
  getListFilter(user: string | undefined): Pick<ListFilter, 'tenant' | 'user' | 'idPrefix'> {
    const { tenant } = this;
    if (!this.includesUnscoped) return { tenant, user, idPrefix: getIdPrefix({ tenant, user }) };
    return this.includesTenantless ? { user } : { tenant, user };
  }

  /** Returns nothing for an item that is outside the scope, or does not match the list's `user`. */
  toPublicItem<Key extends string, Item extends Record<Key, string> & OwnerRecord>(
    item: Item,
    idKey: Key,
    user: string | undefined,
  ): Item[] {
    const key = this.findScopedKey(item[idKey], item, user) ?? this.findUnscopedKey(item[idKey], item, user);
    if (!key) return [];
    // An unreadable inbox entry repeats the conversation's id as its own.
    const ownId = 'id' in item && item.id === item[idKey] && { id: key.id };
    return [{ ...item, ...ownId, tenant: this.tenant, user: user ?? key.user, [idKey]: key.id }];
  }

  /** An item that cannot be read has its owner from its id. */
  private findScopedKey(workflowId: string, record: OwnerRecord, user?: string): PublicKey | undefined {
    if (!workflowId.startsWith(getIdPrefix({ tenant: this.tenant, user }))) return undefined;
    if ((record.tenant ?? this.tenant) !== this.tenant) return undefined;
    const { id, user: owner } =
      record.error && record.user === undefined
        ? parseScopedId(workflowId)
        : { id: toPublicId(record, workflowId), user: record.user };
    return id === undefined ? undefined : { id, user: owner };
  }

  private findUnscopedKey(workflowId: string, record: OwnerRecord, user?: string): PublicKey | undefined {
    const matchesUser = user === undefined || user === record.user;
    return matchesUser && this.ownsUnscoped(record) && !isSubagentId(workflowId)
      ? { id: UNSCOPED_PREFIX + workflowId, user: record.user }
      : undefined;
  }

  private ownsUnscoped({ agent, tenant, error }: OwnerRecord): boolean {
    if (!this.includesUnscoped) return false;
    // A record that cannot be read, or that is not written yet, has no `tenant` although its context may have one.
    return tenant === undefined ? this.includesTenantless && !error && agent !== '' : tenant === this.tenant;
  }
}

interface PublicKey {
  id: string;
  user?: string;
}

function isSubagentId(workflowId: string): boolean {
  return listAncestorIds(workflowId).length > 0;
}
