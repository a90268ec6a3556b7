import { Command } from 'commander';
import type { JsonObject } from '../../core/json';
import { EXIT_CODES } from '../exit-codes';
import { createContextOption, createJsonOption, createModuleArgument } from '../options';
import { printJson } from '../terminal';

interface CheckOptions {
  strict?: boolean;
  context?: JsonObject;
  json?: boolean;
}

export function createCheckCommand(): Command {
  return new Command('check')
    .description("report what would fail in a module's agents, and what would confuse a model")
    .addArgument(createModuleArgument())
    .option('--strict', 'fail on advice too')
    .addOption(createContextOption('check the tools that agents choose for this context'))
    .addOption(createJsonOption())
    .action(runCheck);
}

async function runCheck(file: string, options: CheckOptions): Promise<void> {
  const { loadModule } = await import('../../runtime/load-module.js');
  const { checkAgents, printCheckReport } = await import('../reports/check.js');
  const { agents } = await loadModule(file);
  const findings = await checkAgents(agents, options.context);

  // A missing key never fails the check, so that it can run in CI without secrets.
  const ok = !findings.some(
    ({ severity }) => severity === 'error' || (options.strict && severity === 'advice'),
  );
  if (options.json) printJson({ ok, findings });
  else printCheckReport(agents, findings);
  if (!ok) process.exitCode = EXIT_CODES.failed;
}
