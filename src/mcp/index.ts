import { computeDigest } from '../agents/digest';
import type { Tool, UntypedContext } from '../agents/tool';
import type { ToolSource } from '../agents/tool-source';
import { McpConnection, type ToolListing } from './connection';
import { checkOptions, createEndpoint, type McpServerOptions } from './options';
import { createTools } from './tools';

export type { McpServerOptions, McpToolSettings } from './options';

/** An MCP server's tools, for an agent's `tools`. Nothing connects until a worker or `perdure check` does. */
export function mcpServer<Context = UntypedContext>(options: McpServerOptions<Context>): ToolSource<Context> {
  const untyped = options as McpServerOptions<unknown>;
  checkOptions(untyped);
  const endpoint = createEndpoint(untyped);
  const key = computeDigest({
    ...endpoint,
    authProvider: endpoint.authProvider && getAuthProviderId(endpoint.authProvider),
  });
  const toolsByListing = new WeakMap<ToolListing, Tool[]>();
  return {
    name: options.name,
    async listTools(connections) {
      const connection = connections.get(key, () => new McpConnection(endpoint, connections.report));
      const listing = await connection.getListing();
      if (!listing) return [];
      return toolsByListing.getOrInsertComputed(listing, () => createTools(listing, untyped, connection));
    },
  };
}

const authProviderIds = new WeakMap<object, string>();

/** Structurally equal auth providers may represent different accounts, so each object gets its own id. */
function getAuthProviderId(provider: object): string {
  return authProviderIds.getOrInsertComputed(provider, () => crypto.randomUUID());
}
