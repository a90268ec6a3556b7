/**
 * The worker process of `perdure dev`. A new process guarantees that no module from before a change stays
 * loaded.
 */
import { once } from 'node:events';
import { Command } from 'commander';
import { loadModule } from '../../runtime/load-module';
import { executeProgram } from '../execute';
import { createModuleArgument } from '../options';
import {
  addTelemetryOptions,
  LOCAL_TELEMETRY,
  resolveTelemetrySettings,
  type TelemetryFlags,
} from '../telemetry-options';
import { serveUntil } from '../with-worker';

// The parent receives the same signals, and requests the drain by IPC. If it exits, its server exits too.
const drainRequested = once(process, 'message');
process.on('SIGINT', () => undefined).on('SIGTERM', () => undefined);
process.on('disconnect', () => process.exit(1));

void executeProgram(
  addTelemetryOptions(new Command())
    .addArgument(createModuleArgument())
    .action(async (file: string, flags: TelemetryFlags) => {
      const module = await loadModule(file);
      process.send!({ perdureAgents: module.agents.map(({ name }) => name) });
      await serveUntil(module, resolveTelemetrySettings(flags, LOCAL_TELEMETRY), () => drainRequested);
    }),
);
