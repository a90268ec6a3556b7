import { Command } from 'commander';
import { createModuleArgument } from '../options';
import { waitForStopSignal } from '../stop-signal';
import {
  addTelemetryOptions,
  DEPLOYED_TELEMETRY,
  resolveTelemetrySettings,
  type TelemetryFlags,
} from '../telemetry-options';

export function createWorkerCommand(defaultModule?: string): Command {
  return addTelemetryOptions(new Command('worker'))
    .description("serve a module's agents until SIGTERM or Ctrl-C")
    .addArgument(createModuleArgument(defaultModule))
    .action(async (file: string, flags: TelemetryFlags) => {
      const { loadModule } = await import('../../runtime/load-module.js');
      const module = await loadModule(file);
      const { serveUntil } = await import('../with-worker.js');
      await serveUntil(module, resolveTelemetrySettings(flags, DEPLOYED_TELEMETRY), waitForStopSignal);
    });
}
