/**
 * A list filter clause that matches a superset of the exact matches, so the caller must filter the results.
 * Visibility stores differ in how they parse an escaped quote or backslash, so `value` is cut before the first one.
 */
export function buildSupersetClause(field: string, operator: '=' | 'STARTS_WITH', value: string): string {
  const safePrefix = getSafePrefix(value);
  if (safePrefix === '') return `${field} != ''`;
  return `${field} ${safePrefix === value ? operator : 'STARTS_WITH'} '${safePrefix}'`;
}

/** Like `buildSupersetClause`, for a `field` that equals one of `values`. */
export function buildSupersetInClause(field: string, values: readonly string[]): string {
  const { safe, unsafe = [] } = Object.groupBy(values, (value) =>
    getSafePrefix(value) === value ? 'safe' : 'unsafe',
  );
  const clauses = new Set(unsafe.map((value) => buildSupersetClause(field, '=', value)));
  if (safe) clauses.add(`${field} IN (${safe.map((value) => `'${value}'`).join(', ')})`);
  return `(${[...clauses].join(' OR ')})`;
}

/** Running or paused. It names the closed statuses, because an older server rejects the name `Paused`. */
export const OPEN_CLAUSE =
  "ExecutionStatus NOT IN ('Completed', 'Failed', 'Canceled', 'Terminated', 'ContinuedAsNew', 'TimedOut')";

function getSafePrefix(value: string): string {
  return /^[^'"\\\p{C}]*/u.exec(value)?.[0] ?? '';
}
