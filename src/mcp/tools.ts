import { computeTextDigest } from '../agents/digest';
import type { Effect, Tool } from '../agents/tool';
import { countJsonBytes } from '../core/limits';
import { truncateText, quoteAll } from '../core/text';
import type { ToolListing, McpConnection } from './connection';
import { compileInputSchema } from './input';
import type { McpServerOptions } from './options';
import { readResult } from './result';
import type { Definition } from './session';

type Options = McpServerOptions<unknown>;

const MAX_NAME_LENGTH = 64;
/** An agent's prompt has a size limit, which one server must not exhaust. */
const MAX_LISTING_BYTES = 400_000;

/** Converts `listing` to ordinary tools. An unusable definition is logged and omitted. */
export function createTools(listing: ToolListing, options: Options, connection: McpConnection): Tool[] {
  const tools = new Map<string, Tool>();
  let bytes = 0;
  for (const definition of selectDefinitions(listing, options, connection)) {
    const name = getQualifiedName(options.name, definition.name);
    const { description = definition.title ?? '', inputSchema } = definition;
    if ((bytes += countJsonBytes([description, inputSchema])) > MAX_LISTING_BYTES) {
      const problem = `describes its tools in over ${MAX_LISTING_BYTES} bytes, so all after the first ${tools.size} are omitted. Choose some with "only".`;
      connection.reportProblem('warning', problem);
      break;
    }
    try {
      if (definition.execution?.taskSupport === 'required') throw new Error('it runs only as an MCP task');
      if (tools.has(name)) throw new Error(`another tool is named "${name}" too`);
      const { trustErrors = false, reconcile, ...settings } = resolveToolSettings(definition, options);
      const isRead = settings.effect === 'read';
      tools.set(name, {
        name,
        description,
        ...settings,
        // The server's hint can make it a read after the options were checked.
        ...(reconcile && !isRead && { reconcile }),
        input: compileInputSchema(definition),
        run: async (input, run) =>
          readResult(
            await connection.callTool(definition, input as Record<string, unknown>, run),
            connection.credentials,
            trustErrors || isRead,
          ),
      });
    } catch (error) {
      const reason = truncateText((error as Error).message, 300);
      connection.reportProblem(
        'warning',
        `has a tool "${truncateText(definition.name, 128)}" that is omitted: ${reason}.`,
      );
    }
  }
  return [...tools.values()];
}

/** Depends only on `server` and `tool`, so the name is the same on every worker and after every deploy. */
function getQualifiedName(server: string, tool: string): string {
  const plain = `${server}_${tool}`;
  if (/^[\w-]+$/.test(plain) && plain.length <= MAX_NAME_LENGTH) return plain;
  return `${plain.replace(/[^\w-]/g, '_').slice(0, MAX_NAME_LENGTH - 9)}_${computeTextDigest(tool).slice(0, 8)}`;
}

function selectDefinitions(
  listing: ToolListing,
  { only, tools = {} }: Options,
  connection: McpConnection,
): Definition[] {
  const missing = [...new Set([...(only ?? []), ...Object.keys(tools)])].filter((name) => !listing.has(name));
  // A missing tool that requires approval may be listed under another name.
  const isApprovalToolMissing = missing.some((name) => tools[name]?.approval);
  if (missing.length > 0) {
    const withheld = isApprovalToolMissing
      ? ' Since a missing tool requires approval, only those named in "tools" are offered.'
      : '';
    const problem = `has no tool ${quoteAll(missing)}. It has ${quoteAll([...listing.keys()])}.${withheld}`;
    connection.reportProblem('error', problem);
  }
  return [...listing.values()].filter(
    ({ name }) => (!only || only.includes(name)) && (!isApprovalToolMissing || Object.hasOwn(tools, name)),
  );
}

function resolveToolSettings(
  { name, annotations }: Definition,
  options: Options,
): Partial<Tool> & { trustErrors?: boolean } {
  const {
    approval,
    timeout,
    retry,
    maxResultChars,
    concurrency,
    repeatable,
    trustErrors,
    tools = {},
  } = options;
  const toolSettings = Object.hasOwn(tools, name) ? tools[name] : undefined;
  const effect =
    toolSettings?.effect ??
    options.effect ??
    (options.trustHints ? getEffectFromHints(annotations) : undefined);
  const layers = [
    { effect, approval, timeout, retry, maxResultChars, concurrency, repeatable, trustErrors },
    effect === 'read' ? undefined : options.writes,
    toolSettings,
  ];
  return Object.fromEntries(
    layers.flatMap((layer) => Object.entries(layer ?? {})).filter(([, value]) => value !== undefined),
  );
}

function getEffectFromHints(annotations: Definition['annotations']): Effect {
  if (annotations?.readOnlyHint) return 'read';
  return annotations?.idempotentHint ? 'idempotent' : 'write';
}
