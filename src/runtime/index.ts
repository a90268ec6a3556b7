export type { Notification } from '../core/approvals';
export type { CloseEvent, TurnEndEvent } from '../core/lifecycle-hooks';
export { startEmbeddedServer } from '../dev-server/embedded-server';
export { loadModule, type AgentModule } from './load-module';
export type { TelemetryOptions, WorkerTelemetry } from '../telemetry/options';
export type { WorkerOptions } from './options';
export { startWorker, type PerdureWorker } from './worker';
export { bundleWorkflows } from './workflow-bundle';
