import { statSync } from 'node:fs';
import path from 'node:path';
import { createJiti } from 'jiti';
import type { AnyAgent } from '../agents/agent';

export interface AgentModule {
  agents: AnyAgent[];
  /** Runs once before the worker polls. */
  setup?: () => unknown;
  /** Runs once after the worker has drained, if `setup` succeeded. */
  teardown?: () => unknown;
  /** The module's other named exports. */
  exports: Record<string, unknown>;
}

const EXTENSIONS = ['.ts', '.mts', '.cts', '.js', '.mjs', '.cjs'];
const EXPECTED_EXPORT = 'End it with `export default [defineAgent({ … })]`.';

/** Imports a user's module of agents, without calling its `setup`. Types are stripped, not checked. */
export async function loadModule(file: string): Promise<AgentModule> {
  const { default: agents, setup, teardown, ...exports } = await importFile(file);
  if (agents === undefined) throw new Error(`${file} has no default export. ${EXPECTED_EXPORT}`);
  if (!Array.isArray(agents) || agents.length === 0) {
    throw new Error(
      `The default export of ${file} is not an array of one or more agents. ${EXPECTED_EXPORT}`,
    );
  }
  const invalidIndex = agents.findIndex(
    (agent) => typeof agent !== 'object' || agent === null || Array.isArray(agent),
  );
  if (invalidIndex >= 0) {
    throw new Error(
      `Item ${invalidIndex + 1} in the default export of ${file} is not an agent. ${EXPECTED_EXPORT}`,
    );
  }
  return {
    agents: agents as AnyAgent[],
    setup: wrapHook(setup, `\`setup\` in ${file}`),
    teardown: wrapHook(teardown, `\`teardown\` in ${file}`),
    exports,
  };
}

export function checkModulePath(file: string): void {
  const absolutePath = path.resolve(file);
  if (!statSync(absolutePath, { throwIfNoEntry: false })?.isFile()) {
    throw new Error(
      `There is no file ${absolutePath}. Give the path of the module that exports your agents.`,
    );
  }
  if (!EXTENSIONS.includes(path.extname(absolutePath))) {
    throw new Error(`${file} is not a module: its name must end in one of ${EXTENSIONS.join(', ')}.`);
  }
}

async function importFile(file: string): Promise<Record<string, unknown>> {
  checkModulePath(file);
  const absolutePath = path.resolve(file);
  const { jiti, tsconfigProblem = '' } = createLoader(absolutePath);
  try {
    const loaded = await jiti.import<Record<string, unknown>>(absolutePath);
    // CommonJS's `module.exports = [...]` is its default export.
    return Array.isArray(loaded) ? { default: loaded, ...loaded } : { ...loaded };
  } catch (error) {
    const reason = error instanceof Error ? error.message : String(error);
    throw new Error(`Could not load ${file}: ${reason}${tsconfigProblem}`, { cause: error });
  }
}

/**
 * Resolves imports with the `paths` of the tsconfig.json nearest to `absolutePath`. An unreadable one is not
 * an error: a production install often omits the package that it extends.
 */
function createLoader(absolutePath: string): {
  jiti: ReturnType<typeof createJiti>;
  tsconfigProblem?: string;
} {
  try {
    return { jiti: createJiti(absolutePath, { tsconfigPaths: path.dirname(absolutePath) }) };
  } catch (error) {
    const tsconfigProblem = `\nThe "paths" of tsconfig.json were not applied: ${(error as Error).message}`;
    return { jiti: createJiti(absolutePath), tsconfigProblem };
  }
}

/** Prefixes the hook's errors with `label`, since they are printed without a stack. */
function wrapHook(hook: unknown, label: string): (() => Promise<void>) | undefined {
  if (hook === undefined) return undefined;
  if (typeof hook !== 'function') throw new Error(`${label} must be a function.`);
  return async () => {
    try {
      await (hook as () => unknown)();
    } catch (error) {
      throw new Error(`${label} failed: ${error instanceof Error ? error.message : String(error)}`, {
        cause: error,
      });
    }
  };
}
