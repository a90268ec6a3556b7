import { Semaphore } from 'async-mutex';
import { PerdureError } from '../../core/errors';
import { quoteAll, truncateText } from '../../core/text';
import { addUsage, countTotalTokens, createEmptyUsage, type Usage } from '../../core/usage';
import { loadModule } from '../../runtime/load-module';
import type { ConversationExport } from '../../sdk';
import { readRecording, Replayer, type ReplayOptions, type ReplayReport } from '../../testing/replay';
import { EXIT_CODES } from '../exit-codes';
import { LOCAL_TELEMETRY } from '../telemetry-options';
import { installRuntime } from '../temporal-runtime';
import { print, printJson, printNotice } from '../terminal';
import { listExportFiles, readExportFile } from './export-files';

export interface EvalOptions {
  recorded?: boolean;
  agent?: string;
  compareText?: boolean;
  concurrency: number;
  json?: boolean;
}

/** `error`: the conversation could not be replayed. */
type FileReport = { file: string } & (ReplayReport | { passed: false; error: string });

export async function runEval(moduleFile: string, paths: string[], options: EvalOptions): Promise<void> {
  const files = listExportFiles(paths);
  const { agents, exports } = await loadModule(moduleFile);
  const assert = exports.assertReplay as ReplayOptions['assert'];
  if (assert !== undefined && typeof assert !== 'function')
    throw new Error("The module's `assertReplay` must be a function.");
  const model = options.recorded ? 'recorded' : undefined;
  const agentNames = agents.map(({ name }) => name);
  // Every file is checked before the first paid call, and is read again later, so that few are in memory.
  for (const file of files) {
    try {
      const exported = readExportFile(file);
      readRecording(exported, { model });
      const name = options.agent ?? (exported as ConversationExport).agent;
      if (!agentNames.includes(name))
        throw new Error(
          `${moduleFile} has no agent "${name}". Pass --agent with one of ${quoteAll(agentNames)}.`,
        );
    } catch (error) {
      throw new PerdureError('invalid_input', `${file}: ${(error as Error).message}`, { cause: error });
    }
  }

  installRuntime({ ...LOCAL_TELEMETRY.log, level: 'error' });
  await using replayer = await Replayer.start({ agents, model, assert, compareText: options.compareText });
  const semaphore = new Semaphore(options.concurrency);
  let finishedCount = 0;
  const replayFile = async (file: string): Promise<FileReport> => {
    const exported = readExportFile(file) as ConversationExport;
    const report = await replayer
      .replay(options.agent ?? exported.agent, exported)
      .catch((error: unknown) => ({ passed: false as const, error: (error as Error).message }));
    printNotice(`[${++finishedCount}/${files.length}] ${report.passed ? 'passed' : 'FAILED'} ${file}`);
    return { file, ...report };
  };
  const reports = await Promise.all(files.map((file) => semaphore.runExclusive(() => replayFile(file))));

  const failures = reports.filter(({ passed }) => !passed);
  const sumUsage = (side: 'recorded' | 'replayed'): Usage =>
    reports.reduce(
      (sum, report) => ('usage' in report ? addUsage(sum, report.usage[side]) : sum),
      createEmptyUsage(),
    );
  const usage = { recorded: sumUsage('recorded'), replayed: sumUsage('replayed') };
  if (failures.length > 0) process.exitCode = EXIT_CODES.failed;
  if (options.json) return printJson({ passed: failures.length === 0, usage, conversations: reports });
  failures.forEach(printFailure);
  print(
    `${reports.length - failures.length} passed, ${failures.length} failed.`,
    failures.length > 0 ? 'red' : 'green',
  );
  print(`Recorded: ${formatUsage(usage.recorded)}. Replayed: ${formatUsage(usage.replayed)}.`);
}

function printFailure(report: FileReport): void {
  print(report.file, 'bold');
  if ('error' in report) return print(`  ${report.error}\n`);
  for (const [turnId, differences] of Map.groupBy(report.differences, ({ turnId }) => turnId)) {
    const index = report.turns.findIndex(({ id }) => id === turnId);
    print(
      index < 0
        ? '  Assertion'
        : `  Turn ${index + 1}: ${JSON.stringify(truncateText(report.turns[index]!.message, 80))}`,
    );
    for (const { message } of differences) print(message.replace(/^/gm, '    '));
  }
  print();
}

function formatUsage(usage: Usage): string {
  const cost = usage.cost === undefined ? '' : `, $${usage.cost.toFixed(4)}`;
  return `${countTotalTokens(usage).toLocaleString('en-US')} tokens${cost}`;
}
