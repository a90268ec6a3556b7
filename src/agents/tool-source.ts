import type { Schema } from './standard-schema';
import type { Tool } from './tool';

/** An entry of an agent's `tools` that lists tools known only at run time, such as an MCP server's. */
export interface ToolSource<Context = unknown> {
  readonly name: string;
  /** Never rejects: an unavailable source logs the failure and returns the tools that it last listed. */
  listTools(connections: Connections): Promise<readonly Tool<Schema, unknown, Context>[]>;
}

export function isToolSource(item: unknown): item is ToolSource {
  return typeof (item as Partial<ToolSource> | undefined)?.listTools === 'function';
}

/** Returns the agent's tool sources, or none if `tools` is a function of the context. */
export function getStaticSources({ tools }: { tools?: unknown }): ToolSource[] {
  return Array.isArray(tools) ? (tools as unknown[]).filter(isToolSource) : [];
}

/** `error` is an invalid agent definition, `warning` a failure of the source, and `debug` its stderr. */
export type SourceLog = (level: 'error' | 'warning' | 'debug', message: string) => void;

interface Closable {
  close(): Promise<void>;
}

/** The connections that tool sources have opened on one worker, which closes them when it stops. */
export class Connections {
  private isClosed = false;
  private readonly connectionsByKey = new Map<string, Closable>();

  constructor(readonly report: SourceLog) {}

  /** Sources with an equal `key` share a connection, so a function of the context may recreate its source. */
  get<Connection extends Closable>(key: string, create: () => Connection): Connection {
    if (this.isClosed) throw new Error('The worker has stopped.');
    return this.connectionsByKey.getOrInsertComputed(key, create) as Connection;
  }

  /** Replaces each source in `items` with its tools. The agent's own tool overrides one of the same name. */
  async expand(items: readonly (Tool | ToolSource)[]): Promise<readonly Tool[]> {
    const untypedItems: unknown = items;
    if (!Array.isArray(untypedItems) || !items.some(isToolSource)) return items as readonly Tool[];
    const ownToolNames = new Set(items.filter((item) => !isToolSource(item)).map((tool) => tool?.name));
    const lists = items.map(async (item) =>
      isToolSource(item)
        ? (await item.listTools(this)).filter(({ name }) => !ownToolNames.has(name))
        : [item],
    );
    return (await Promise.all(lists)).flat();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.connectionsByKey.values()].map((connection) => connection.close()));
  }
}
