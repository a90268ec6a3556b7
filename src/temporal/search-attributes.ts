import { status as GrpcStatus } from '@grpc/grpc-js';
import type { Client, Connection } from '@temporalio/client';
import { temporal } from '@temporalio/proto';
import { PerdureError } from '../core/errors';
import { SEARCH_ATTRIBUTES, type SearchAttributeName } from '../core/search-attributes';
import { getGrpcCode, createUnknownNamespaceError } from './errors';
import { retry } from './retry';

const PROBE_TIMEOUT_MS = 5_000;
const PROBE_RETRY_DELAYS_MS = [100, 300, 1_000, 2_000];
const PERMANENT_PROBE_CODES: unknown[] = [
  GrpcStatus.INVALID_ARGUMENT,
  GrpcStatus.NOT_FOUND,
  GrpcStatus.UNAUTHENTICATED,
  GrpcStatus.PERMISSION_DENIED,
];

/**
 * Whether our search attributes are registered, since setting an unregistered one blocks a workflow.
 * Uses a list query, because listing the attributes requires operator permissions.
 */
export async function probeNamespace(client: Client): Promise<{ searchable: boolean }> {
  const { namespace } = client.options;
  const query = Object.entries(SEARCH_ATTRIBUTES).map(
    ([name, type]) => `${name} = ${type === 'Int' ? -1 : "'-'"}`,
  );
  const listWorkflows = (): Promise<unknown> =>
    client.withDeadline(Date.now() + PROBE_TIMEOUT_MS, () =>
      client.workflowService.listWorkflowExecutions({ namespace, pageSize: 1, query: query.join(' AND ') }),
    );
  try {
    await retry(listWorkflows, {
      getDelayMs: (error, retryCount) =>
        PERMANENT_PROBE_CODES.includes(getGrpcCode(error)) ? undefined : PROBE_RETRY_DELAYS_MS[retryCount],
    });
    return { searchable: true };
  } catch (error) {
    const code = getGrpcCode(error);
    // The query is fixed, so only an attribute that is missing or of another type makes it invalid.
    if (code === GrpcStatus.INVALID_ARGUMENT) return { searchable: false };
    if (code === GrpcStatus.NOT_FOUND) throw createUnknownNamespaceError(namespace);
    if (code === GrpcStatus.UNAUTHENTICATED || code === GrpcStatus.PERMISSION_DENIED) {
      const message = `Temporal refused the credentials for namespace "${namespace}". Check TEMPORAL_API_KEY, or the profile, and that they may list workflows.`;
      throw new PerdureError('invalid_settings', message);
    }
    const message = `Temporal could not list the workflows of namespace "${namespace}", so it is unknown whether Perdure's search attributes are registered: ${(error as Error).message}. Check Temporal's visibility store, and try again.`;
    throw new PerdureError('server_unreachable', message, { cause: error });
  }
}

const { IndexedValueType } = temporal.api.enums.v1;
const VALUE_TYPES = {
  Keyword: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD,
  Int: IndexedValueType.INDEXED_VALUE_TYPE_INT,
};

/** Adds those of our search attributes that the namespace lacks, and returns their names. */
export async function registerSearchAttributes(client: Client): Promise<SearchAttributeName[]> {
  const { namespace } = client.options;
  const { operatorService } = client.connection as Connection;
  const required = Object.entries(SEARCH_ATTRIBUTES) as [SearchAttributeName, keyof typeof VALUE_TYPES][];
  try {
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
    const missing = required.filter(([name, type]) => customAttributes[name] !== VALUE_TYPES[type]);
    const conflict = missing.find(([name]) => name in customAttributes);
    if (conflict) {
      throw new PerdureError(
        'invalid_settings',
        `Namespace "${namespace}" has a search attribute ${conflict[0]} that is not of type ${conflict[1]}. Remove it, and try again.`,
      );
    }
    const searchAttributes = Object.fromEntries(missing.map(([name, type]) => [name, VALUE_TYPES[type]]));
    if (missing.length > 0) await operatorService.addSearchAttributes({ namespace, searchAttributes });
    return missing.map(([name]) => name);
  } catch (error) {
    if (getGrpcCode(error) !== GrpcStatus.PERMISSION_DENIED) throw error;
    const list = required.map(([name, type]) => `${name} (${type})`).join(', ');
    throw new PerdureError(
      'not_allowed',
      `This connection may not change namespace "${namespace}". Have its operator add ${list}.`,
      { cause: error },
    );
  }
}
